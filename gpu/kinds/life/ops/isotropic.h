/*
 * Any isotropic non-totalistic rule, given at run time, for a word of cells at a time.
 *
 * A multiplexer tree over eight neighbours would have 256 leaves. But the rule is invariant under reflection,
 * so each neighbourhood is first reflected until its four edge cells form one of six canonical patterns. Each
 * pattern has one symmetry left, under which the corners fall into only ten or twelve classes: 62 leaves in
 * all.
 */
#pragma once

#include "gpu/kinds/life/ops/circuit.h"

/*
 * The five patterns of live edge cells that are symmetric from left to right ("upright"). The sixth, north
 * and west, is symmetric about a diagonal.
 */
enum {
    LIFE_NO_EDGE,
    LIFE_NORTH_SOUTH,
    LIFE_ALL_EDGES,
    LIFE_NORTH,
    LIFE_ALL_BUT_SOUTH,
    LIFE_UPRIGHT_CASES
};

/* The next state as a function of the cell: 0, 1, the cell or its opposite. */
typedef struct {
    int32_t if_dead; /* 0, or -1 for a word of ones */
    int32_t slope;   /* what a live cell adds to that: 0, 1 or -1 times the word of cells */
} life_outcome;

PORTABLE life_word life_outcome_for(life_outcome outcome, life_word cell)
{
    return life_add_term((life_word)(int64_t)outcome.if_dead, outcome.slope, cell);
}

typedef struct {
    life_outcome by_corners[3][3]; /* by live corners above and below; one each means on one side */
    life_outcome crossed;          /* one each, on opposite sides */
} life_upright_outcomes;

typedef struct {
    life_upright_outcomes upright[LIFE_UPRIGHT_CASES];

    /* With edges N and W: by the corners NW and SE, and the count of the other two. */
    life_outcome north_west[2][2][3];
} life_isotropic_table;

typedef struct {
    life_word west;
    life_word centre;
    life_word east;
} life_triple;

/* Two cells, of which only the count matters. */
typedef struct {
    life_word any;
    life_word both;
} life_pair;

PORTABLE life_pair life_pair_of(life_word one, life_word other)
{
    const life_pair pair = {one | other, one & other};
    return pair;
}

PORTABLE life_word life_by_count(life_pair pair, life_word if_none, life_word if_one, life_word if_two)
{
    return gate_choose(pair.any, gate_choose(pair.both, if_two, if_one), if_none);
}

PORTABLE life_word life_outcome_by_count(life_pair pair, const life_outcome outcomes[3], life_word cell)
{
    return life_by_count(pair, life_outcome_for(outcomes[0], cell), life_outcome_for(outcomes[1], cell),
                         life_outcome_for(outcomes[2], cell));
}

PORTABLE void life_swap_where(life_word where, life_word *one, life_word *other)
{
    const life_word first = *one;
    *one = gate_choose(where, *other, first);
    *other = gate_choose(where, first, *other);
}

typedef struct {
    life_word north_west;
    life_word north_east;
    life_word south_west;
    life_word south_east;
} life_corners;

PORTABLE life_word life_upright(const life_upright_outcomes *outcomes, life_corners corners, life_word cell)
{
    const life_pair above = life_pair_of(corners.north_west, corners.north_east);
    const life_pair below = life_pair_of(corners.south_west, corners.south_east);
    const life_outcome *const one_above = outcomes->by_corners[1];
    const life_word one_each =
        gate_choose(corners.north_west ^ corners.south_west, life_outcome_for(outcomes->crossed, cell),
                    life_outcome_for(one_above[1], cell));
    return life_by_count(above, life_outcome_by_count(below, outcomes->by_corners[0], cell),
                         life_by_count(below, life_outcome_for(one_above[0], cell), one_each,
                                       life_outcome_for(one_above[2], cell)),
                         life_outcome_by_count(below, outcomes->by_corners[2], cell));
}

PORTABLE life_word life_diagonal(const life_isotropic_table *table, life_corners corners, life_word cell)
{
    const life_pair others = life_pair_of(corners.north_east, corners.south_west);
    life_word by_north_west[2];
    UNROLL
    for (int alive = 0; alive < 2; alive++) {
        by_north_west[alive] =
            gate_choose(corners.south_east, life_outcome_by_count(others, table->north_west[alive][1], cell),
                        life_outcome_by_count(others, table->north_west[alive][0], cell));
    }
    return gate_choose(corners.north_west, by_north_west[1], by_north_west[0]);
}

PORTABLE life_word life_isotropic(const life_isotropic_table *table, life_triple above, life_triple middle,
                                  life_triple below)
{
    const life_word odd_column = above.centre ^ below.centre;
    const life_word odd_row = middle.west ^ middle.east;
    const life_word only_south = below.centre & ~above.centre;
    const life_word only_east = middle.east & ~middle.west;
    const life_word lies_sideways = ~odd_column & (middle.west | middle.east);

    life_corners corners = {above.west, above.east, below.west, below.east};
    life_swap_where(only_south, &corners.north_west, &corners.south_west);
    life_swap_where(only_south, &corners.north_east, &corners.south_east);
    life_swap_where(only_east, &corners.north_west, &corners.north_east);
    life_swap_where(only_east, &corners.south_west, &corners.south_east);
    life_swap_where(lies_sideways, &corners.north_east, &corners.south_west);

    const life_word cell = middle.centre;
    life_word upright[LIFE_UPRIGHT_CASES];
    UNROLL
    for (int edge_case = 0; edge_case < LIFE_UPRIGHT_CASES; edge_case++) {
        upright[edge_case] = life_upright(&table->upright[edge_case], corners, cell);
    }
    const life_pair full_lines = life_pair_of(above.centre & below.centre, middle.west & middle.east);
    return life_by_count(
        life_pair_of(odd_column, odd_row),
        life_by_count(full_lines, upright[LIFE_NO_EDGE], upright[LIFE_NORTH_SOUTH], upright[LIFE_ALL_EDGES]),
        gate_choose(full_lines.any, upright[LIFE_ALL_BUT_SOUTH], upright[LIFE_NORTH]),
        life_diagonal(table, corners, cell));
}
