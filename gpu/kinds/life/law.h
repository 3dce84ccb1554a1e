/* A rule in the form that the circuits read. */
#pragma once

#include "gpu/kinds/life/isotropic.h"

typedef enum {
    LIFE_BY_COUNT,       /* of eight neighbours */
    LIFE_BY_BIRTHS,      /* the same, for Generations without survival, such as Brian's Brain */
    LIFE_BY_FEWER,       /* of four or six */
    LIFE_BY_ARRANGEMENT, /* of eight */
    LIFE_BY_REACH        /* Larger than Life */
} life_circuit;

/* The counts, the cell itself included, with which a cell is alive next. */
typedef struct {
    int least;
    int most;
} life_limits;

typedef struct {
    int range;
    bool is_diamond;
    life_limits if_dead;
    life_limits if_alive;
} life_reach;

typedef struct {
    life_circuit circuit;
    int states;
    life_table table;
    int32_t hexagonal; /* -1 if the corners NW and SE count among the fewer neighbours, else 0 */
    life_isotropic_table isotropic;
    life_reach reach;
} life_law;

/* Whether the steppers that know only two states and eight neighbours can run it. */
PORTABLE bool life_law_is_plain(const life_law *law)
{
    return law->circuit == LIFE_BY_COUNT && law->states == 2;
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

/* For a range of 1. `circuit` is the law's, made a constant by the caller. */
PORTABLE life_word life_verdict(life_circuit circuit, const life_law *law, life_triple above,
                                life_triple middle, life_triple below)
{
    if (circuit == LIFE_BY_ARRANGEMENT) {
        return life_isotropic(&law->isotropic, above, middle, below);
    }
    if (circuit == LIFE_BY_BIRTHS) {
        return life_births(&law->table, life_sum_triple(above), life_sum_triple(middle),
                           life_sum_triple(below)) &
               ~middle.centre;
    }
    const life_word hexagonal = (life_word)(int64_t)law->hexagonal;
    const bool is_full = circuit == LIFE_BY_COUNT;
    return life_any_rule(
        &law->table, is_full ? life_sum_triple(above) : life_sum_two(above.west & hexagonal, above.centre),
        life_sum_triple(middle),
        is_full ? life_sum_triple(below) : life_sum_two(below.east & hexagonal, below.centre), middle.centre);
}
