/* Signals as truth tables over the 512 blocks of nine cells, and which of them a gate can be made from. */
#pragma once

#include "gpu/kinds/life/circuits/netlist.h"
#include "gpu/kinds/life/ops/compiled_rule.h"

enum {
    SET_WORDS = LIFE_BLOCKS_OF_NINE / 64
};

typedef struct {
    uint64_t word[SET_WORDS];
} block_set;

/* Where a signal must be 1, and where 0. */
typedef struct {
    block_set on;
    block_set off;
} goal;

static inline bool set_holds(const block_set *set, unsigned block)
{
    return set->word[block / 64] >> block % 64 & 1;
}

static inline void set_add(block_set *set, unsigned block)
{
    set->word[block / 64] |= UINT64_C(1) << block % 64;
}

static inline int set_size(const block_set *set)
{
    int size = 0;
    for (int i = 0; i < SET_WORDS; i++) {
        size += count_bits(set->word[i]);
    }
    return size;
}

/* LIFE_BLOCKS_OF_NINE if it is empty. */
static inline unsigned set_first(const block_set *set)
{
    for (int i = 0; i < SET_WORDS; i++) {
        if (set->word[i] != 0) {
            return (unsigned)(64 * i + lowest_bit(set->word[i]));
        }
    }
    return LIFE_BLOCKS_OF_NINE;
}

static inline bool set_is_empty(const block_set *set)
{
    return set_first(set) == LIFE_BLOCKS_OF_NINE;
}

static inline block_set output_of(life_gate gate, const block_set *signals)
{
    uint64_t rows[8];
    for (int row = 0; row < 8; row++) {
        rows[row] = -(uint64_t)(gate.table >> row & 1);
    }
    block_set output;
    for (int i = 0; i < SET_WORDS; i++) {
        const uint64_t a = signals[gate.inputs[0]].word[i];
        const uint64_t b = signals[gate.inputs[1]].word[i];
        const uint64_t c = signals[gate.inputs[2]].word[i];
        const uint64_t if_a =
            gate_choose(b, gate_choose(c, rows[7], rows[6]), gate_choose(c, rows[5], rows[4]));
        const uint64_t if_not_a =
            gate_choose(b, gate_choose(c, rows[3], rows[2]), gate_choose(c, rows[1], rows[0]));
        output.word[i] = gate_choose(a, if_a, if_not_a);
    }
    return output;
}

/* The part of a goal in which the signal has this value. */
static inline goal part_of(const goal *whole, const block_set *signal, int value)
{
    goal part;
    for (int i = 0; i < SET_WORDS; i++) {
        const uint64_t where = value ? signal->word[i] : ~signal->word[i];
        part.on.word[i] = whole->on.word[i] & where;
        part.off.word[i] = whole->off.word[i] & where;
    }
    return part;
}

/* What two inputs of a gate leave for the third to tell apart. */
typedef struct {
    goal parts[4];
    unsigned first_on[4];
    int count;
} open_cases;

static inline void find_open_cases(open_cases *open, const goal *wanted, const block_set *a,
                                   const block_set *b)
{
    open->count = 0;
    for (int values = 0; values < 4; values++) {
        const goal half = part_of(wanted, a, values / 2);
        const goal part = part_of(&half, b, values % 2);
        if (!set_is_empty(&part.on) && !set_is_empty(&part.off)) {
            open->first_on[open->count] = set_first(&part.on);
            open->parts[open->count++] = part;
        }
    }
}

/* In each case the goal must be the signal, or its opposite. */
static inline bool decides(const block_set *signal, const open_cases *open)
{
    for (int k = 0; k < open->count; k++) {
        const goal *const part = &open->parts[k];
        const uint64_t flip = set_holds(signal, open->first_on[k]) ? 0 : UINT64_MAX;
        for (int i = 0; i < SET_WORDS; i++) {
            if (gate_choose(signal->word[i] ^ flip, part->off.word[i], part->on.word[i]) != 0) {
                return false;
            }
        }
    }
    return true;
}

/* For a gate whose inputs decide the goal. The rows of its table that the goal leaves open stay as they are.
 */
static inline life_gate fit_table(life_gate gate, const goal *wanted, const block_set *signals)
{
    for (int row = 0; row < 8; row++) {
        goal part = *wanted;
        for (int k = 0; k < 3; k++) {
            part = part_of(&part, &signals[gate.inputs[k]], row >> (2 - k) & 1);
        }
        if (!set_is_empty(&part.on)) {
            gate.table |= (uint8_t)(1 << row);
        } else if (!set_is_empty(&part.off)) {
            gate.table &= (uint8_t) ~(1 << row);
        }
    }
    return gate;
}
