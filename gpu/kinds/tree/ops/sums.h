/* Sums over the replicas. They are whole numbers of several words, so any order gives the same bits. */
#pragma once

#include "protocol/base/portable.h"

typedef struct {
    uint64_t words[2]; /* the low one first */
} tree_sum;

/* Of a measure, and of its square. */
typedef struct {
    tree_sum sum;
    uint64_t squares[3];
} tree_moments;

PORTABLE void tree_sum_add(tree_sum *sum, uint64_t value)
{
    sum->words[0] += value;
    sum->words[1] += sum->words[0] < value;
}

/* To a number that other threads add to, and that cannot overflow. Whichever addition wraps a word carries.
 */
PORTABLE void tree_add_with_carry(uint64_t *words, uint64_t value)
{
    for (; value != 0; words++) {
        value = add_atomically(words, value) + value < value;
    }
}

PORTABLE void tree_sum_merge(tree_sum *total, tree_sum part)
{
    tree_add_with_carry(total->words, part.words[0]);
    if (part.words[1] != 0) {
        add_atomically(&total->words[1], part.words[1]);
    }
}

PORTABLE void tree_moments_add(tree_moments *total, uint64_t value)
{
    tree_add_with_carry(total->sum.words, value);
    tree_add_with_carry(total->squares, value * value);
    tree_add_with_carry(total->squares + 1, multiply_high(value, value));
}

PORTABLE double tree_sum_mean(tree_sum sum, int64_t count)
{
    return ((double)sum.words[1] * 0x1p64 + (double)sum.words[0]) / (double)count;
}
