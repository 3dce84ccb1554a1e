/*
 * Algebraic multigrid below a problem's grid. Its aggregates follow the conductances, so it serves any
 * medium, and it knows the medium's connected pieces.
 */
#pragma once

#include "gpu/kinds/relax/amg/hierarchy.h"
#include "gpu/kinds/relax/solvers/smoother.h"

typedef struct aggregates {
    cell_aggregates map;
    graph_hierarchy hierarchy;
} aggregates;

/* The problem's own, which are made at the first call and last until it is closed. */
const aggregates *aggregates_of(relax_problem *problem);

/* Takes NULL too. */
void aggregates_free(aggregates *self);

/* From the smoother's residual to its correction. hierarchy.h says what a thorough cycle is. */
void aggregates_run_cycle(relax_problem *problem, const smoother *finest, bool is_thorough);

/*
 * A floating piece is a connected set of free cells with no way to ground, so that a constant may be added to
 * its u. This finds each one's sum of `summed` x `field` over its sum of `summed` x `subtracted`, and takes
 * that multiple of `subtracted` from the field. Unless NULL, `found` is as for hierarchy_find_piece_means.
 */
void aggregates_remove_means(relax_problem *problem, void *field, piece_weighting summed,
                             piece_weighting subtracted, graph_reduction *found);

/* Only finds them. */
graph_reduction aggregates_find_means(relax_problem *problem, void *field, piece_weighting summed,
                                      piece_weighting subtracted);
