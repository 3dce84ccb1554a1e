/* Makes the tasks between the grid and the first graph of algebraic multigrid, as aggregation.h describes it.
 */
#pragma once

#include "gpu/kinds/relax/ops/task.h"

/* What the reductions hold. */
enum {
    COUNT_OF_AGGREGATES = 0,
    COUNT_OF_CELLS = 1,
    LARGEST_WEIGHT = 0,

    COUNT_OF_LINKS = 0
};

/* The first leaves counts in `first_node` and the second in `first_link`, to be scanned.
 */
relax_task task_split_blocks(const relax_level *level, const cell_aggregates *map);
relax_task task_count_links(const relax_level *level, const cell_aggregates *map, graph network);
relax_task task_write_links(const relax_level *level, const cell_aggregates *map, graph network,
                            uint32_t *keys, uint64_t pairing_axes);

/* Between the residual or the correction of the grid and the graph's vectors. */
relax_task task_restrict_to_nodes(const relax_level *level, const cell_aggregates *map, double *rhs,
                                  void *solution, const void *load);
relax_task task_prolong_from_nodes(const relax_level *level, const cell_aggregates *map, void *to,
                                   void *solution, const double *correction);

/* Each node's weighted sum of `field`, which may be NULL for 1; and the field less its weights times `means`.
 */
relax_task task_sum_for_nodes(const relax_level *level, const cell_aggregates *map, double *sums, void *field,
                              piece_weighting weighting);
relax_task task_subtract_means(const relax_level *level, const cell_aggregates *map, void *field,
                               const double *means, piece_weighting weighting);
