/* A rule compiled to the tables that the circuits read, and the choice among those circuits. */
#pragma once

#include "gpu/kinds/life/ops/isotropic.h"

typedef enum {
    LIFE_BY_COUNT,       /* outer totalistic, over the Moore neighbourhood */
    LIFE_BY_BIRTHS,      /* the same, for Generations without survival, such as Brian's Brain */
    LIFE_BY_SUBSET,      /* the same, over von Neumann's or the hexagonal one */
    LIFE_BY_ARRANGEMENT, /* isotropic non-totalistic */
    LIFE_BY_RANGE        /* Larger than Life */
} life_circuit;

/* The counts, the cell itself included, for which a cell is alive in the next generation. */
typedef struct {
    int min;
    int max;
} life_limits;

typedef struct {
    int range;
    bool is_diamond;
    life_limits if_dead;
    life_limits if_alive;
} life_ltl_rule;

typedef struct {
    life_circuit circuit;
    int states;
    life_table table;
    int32_t hexagonal; /* -1 if LIFE_BY_SUBSET counts the corners NW and SE, else 0 */
    life_isotropic_table isotropic;
    life_ltl_rule ltl;
    bool is_brians_brain;
} life_compiled_rule;

/* Two states and an outer totalistic Moore rule, which is all that the fastest steppers run. */
PORTABLE bool life_rule_is_life_like(const life_compiled_rule *rule)
{
    return rule->circuit == LIFE_BY_COUNT && rule->states == 2;
}

PORTABLE bool life_rule_is_conway(const life_compiled_rule *rule)
{
    return life_rule_is_life_like(rule) && rule->table.is_conway;
}

PORTABLE life_row_sum life_sum_triple(life_triple row)
{
    return life_sum_row(row.west, row.centre, row.east);
}

PORTABLE life_row_sum life_sum_two(life_word one, life_word other)
{
    const life_row_sum sum = {one ^ other, one & other};
    return sum;
}

/* The sum of a row above or below. `corner` is the one of its two that a hexagonal rule counts. */
PORTABLE life_row_sum life_sum_outer_row(life_circuit circuit, const life_compiled_rule *rule,
                                         life_triple row, life_word corner)
{
    const life_word hexagonal = (life_word)(int64_t)rule->hexagonal;
    return circuit == LIFE_BY_SUBSET ? life_sum_two(corner & hexagonal, row.centre) : life_sum_triple(row);
}

/* Which cells are born or survive, for a range of 1. `circuit` is the rule's, as a compile-time constant. */
PORTABLE life_word life_next_alive(life_circuit circuit, const life_compiled_rule *rule, life_triple above,
                                   life_triple middle, life_triple below)
{
    if (circuit == LIFE_BY_ARRANGEMENT) {
        return life_isotropic(&rule->isotropic, above, middle, below);
    }
    if (circuit == LIFE_BY_BIRTHS) {
        /* Every cell is taken for dead, which saves most of the table's terms. */
        return life_any_rule(&rule->table, life_sum_triple(above), life_sum_triple(middle),
                             life_sum_triple(below), 0) &
               ~middle.centre;
    }
    return life_any_rule(&rule->table, life_sum_outer_row(circuit, rule, above, above.west),
                         life_sum_triple(middle), life_sum_outer_row(circuit, rule, below, below.east),
                         middle.centre);
}

enum {
    LIFE_BLOCKS_OF_NINE = 1 << 9
};

/* The same for the middle one of 3 by 3 cells, which are given in rows from the lowest bit. */
PORTABLE bool life_outcome_of_block(const life_compiled_rule *rule, unsigned block)
{
    life_triple rows[3];
    for (int y = 0; y < 3; y++) {
        const life_triple row = {block >> 3 * y & 1, block >> (3 * y + 1) & 1, block >> (3 * y + 2) & 1};
        rows[y] = row;
    }
    return life_next_alive(rule->circuit, rule, rows[0], rows[1], rows[2]) & 1;
}
