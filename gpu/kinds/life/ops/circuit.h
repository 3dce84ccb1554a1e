/*
 * One generation of a two-state Moore rule, for a word of cells at a time, one bit a cell.
 *
 * Each row's horizontal sum (left + centre + right) is formed once and serves the three rows that
 * touch it. Three such sums give the total of the 3x3 block, the cell itself included, and the total
 * and the cell decide the next state. Every step is a gate of three inputs, which is one instruction
 * on a GPU: 8 a word for B3/S23, and 13 for a rule given at run time.
 */
#pragma once

#include "protocol/base/portable.h"

#ifdef __CUDACC__
typedef uint32_t life_word;
#else
typedef uint64_t life_word;
#endif

/*
 * Left to itself nvcc regroups the expressions into more instructions, so each gate is pinned to one LOP3,
 * whose truth table is the expression applied to three fixed bit patterns.
 */
#ifdef __CUDA_ARCH__
#define LIFE_GATE(name, expression)                                             \
    PORTABLE life_word name(life_word first, life_word second, life_word third) \
    {                                                                           \
        constexpr unsigned a = 0xF0, b = 0xCC, c = 0xAA;                        \
        life_word out;                                                          \
        asm("lop3.b32 %0, %1, %2, %3, %4;"                                      \
            : "=r"(out)                                                         \
            : "r"(first), "r"(second), "r"(third), "n"(0xFF & (expression)));   \
        return out;                                                             \
    }
#else
#define LIFE_GATE(name, expression)                                \
    PORTABLE life_word name(life_word a, life_word b, life_word c) \
    {                                                              \
        return (expression);                                       \
    }
#endif

// clang-format off
LIFE_GATE(gate_odd,         a ^ b ^ c)
LIFE_GATE(gate_majority,    (a & b) | (c & (a ^ b)))
LIFE_GATE(gate_mixed,       (a ^ b) | (a ^ c))
LIFE_GATE(gate_exactly_one, (a ^ b ^ c) & ~(a & c))
LIFE_GATE(gate_all,         a & b & c)
LIFE_GATE(gate_choose,      c ^ (a & (b ^ c)))       /* a ? b : c */
LIFE_GATE(gate_agreed,      ~(a ^ b) & (a | c))      /* a and b both, or c alone */
LIFE_GATE(gate_and_either,  a & (b | c))
// clang-format on

/* The live cells among left, centre and right: ones + 2 * twos. */
typedef struct {
    life_word ones;
    life_word twos;
} life_row_sum;

PORTABLE life_row_sum life_sum_row(life_word left, life_word centre, life_word right)
{
    const life_row_sum sum = {gate_odd(left, centre, right), gate_majority(left, centre, right)};
    return sum;
}

/*
 * B3/S23: alive when the total is 3, or is 4 and the cell is alive. A SAT solver found the gates.
 * With one or two `ones`, the total is 3 or 4 when there is exactly one `twos`. With none or three,
 * `even_rows` decides; it misses only a 4 whose middle row is empty, where the cell stays dead anyway.
 */
PORTABLE life_word life_conway(life_row_sum above, life_row_sum middle, life_row_sum below, life_word cell)
{
    const life_word odd_total = gate_odd(above.ones, middle.ones, below.ones);
    const life_word mixed_ones = gate_mixed(above.ones, middle.ones, below.ones);
    const life_word single_two = gate_exactly_one(above.twos, middle.twos, below.twos);
    const life_word even_rows = gate_exactly_one(above.twos, middle.ones, below.twos);
    const life_word three_or_four = gate_agreed(mixed_ones, single_two, even_rows);
    return gate_and_either(three_or_four, cell, odd_total);
}

enum {
    LIFE_TOTALS = 10,
    LIFE_PAIRS_OF_TOTALS = LIFE_TOTALS / 2
};

/* Adds a multiple of a word to a polynomial in words, whose every bit comes to 0 or 1 and so never carries.
 */
PORTABLE life_word life_add_term(life_word sum, int32_t factor, life_word word)
{
#ifdef __CUDACC__
    /* The multiply-add pipe is otherwise idle, so this costs the logic pipe nothing. */
    return word * factor + sum;
#else
    return (word & -(life_word)(factor & 1)) ^ sum;
#endif
}

/* The outcomes of the totals 2k and 2k + 1, as a polynomial in the cell and in whether the total is odd. */
typedef struct {
    int32_t constant; /* 0, or -1 for a word of ones */
    int32_t by_cell;
    int32_t by_odd;
    int32_t by_both;
} life_pair_outcomes;

typedef struct {
    life_pair_outcomes pairs[LIFE_PAIRS_OF_TOTALS];
    bool is_conway;
} life_table;

/* A total of 0 has no live cell, and one of 9 no dead cell, so each of their pairs lacks a term. */
PORTABLE life_word life_outcome_of_pair(const life_table *table, int pair, life_word cell, life_word odd)
{
    const life_pair_outcomes terms = table->pairs[pair];
    life_word outcome = life_add_term((life_word)(int64_t)terms.constant, terms.by_both, cell & odd);
    outcome = pair > 0 ? life_add_term(outcome, terms.by_cell, cell) : outcome;
    return pair + 1 < LIFE_PAIRS_OF_TOTALS ? life_add_term(outcome, terms.by_odd, odd) : outcome;
}

/* The total of a block is odd + 2 * (carry + two) + 4 * four. */
typedef struct {
    life_word odd;
    life_word carry;
    life_word two;
    life_word four;
} life_total;

PORTABLE life_total life_total_of(life_row_sum above, life_row_sum middle, life_row_sum below)
{
    const life_total total = {
        gate_odd(above.ones, middle.ones, below.ones), gate_majority(above.ones, middle.ones, below.ones),
        gate_odd(above.twos, middle.twos, below.twos), gate_majority(above.twos, middle.twos, below.twos)};
    return total;
}

/* Picks among the outcomes of the totals 0 and 1, 2 and 3, and so on. */
PORTABLE life_word life_choose_pair(life_total total, const life_word by_pair[LIFE_PAIRS_OF_TOTALS])
{
    const life_word if_neither = gate_choose(total.four, by_pair[2], by_pair[0]);
    const life_word if_one = gate_choose(total.four, by_pair[3], by_pair[1]);
    const life_word if_both = gate_choose(total.four, by_pair[4], by_pair[2]);
    return gate_choose(total.carry, gate_choose(total.two, if_both, if_one),
                       gate_choose(total.two, if_one, if_neither));
}

PORTABLE life_word life_any_rule(const life_table *table, life_row_sum above, life_row_sum middle,
                                 life_row_sum below, life_word cell)
{
    const life_total total = life_total_of(above, middle, below);
    life_word by_pair[LIFE_PAIRS_OF_TOTALS];
    UNROLL
    for (int pair = 0; pair < LIFE_PAIRS_OF_TOTALS; pair++) {
        by_pair[pair] = life_outcome_of_pair(table, pair, cell, total.odd);
    }
    return life_choose_pair(total, by_pair);
}

/* `conway` is table->is_conway, made a constant by the caller so that one circuit is compiled in. */
PORTABLE life_word life_next(bool conway, const life_table *table, life_row_sum above, life_row_sum middle,
                             life_row_sum below, life_word cell)
{
    if (conway) {
        return life_conway(above, middle, below, cell);
    }
    return life_any_rule(table, above, middle, below, cell);
}
