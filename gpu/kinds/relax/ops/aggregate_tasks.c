#include "gpu/kinds/relax/ops/aggregate_tasks.h"

static relax_task task_on_blocks(task_operation operation, const relax_level *level,
                                 const cell_aggregates *map, void *to, void *from, const void *other)
{
    relax_task task = task_on(operation, level, to, from, other);
    task.range = map->blocks;
    task.nodes.map = *map;
    return task;
}

relax_task task_split_blocks(const relax_level *level, const cell_aggregates *map)
{
    return task_on_blocks(TASK_SPLIT_BLOCKS, level, map, NULL, NULL, NULL);
}

relax_task task_count_links(const relax_level *level, const cell_aggregates *map, graph network)
{
    relax_task task = task_on_blocks(TASK_COUNT_LINKS, level, map, NULL, NULL, NULL);
    task.nodes.network = network;
    return task;
}

relax_task task_write_links(const relax_level *level, const cell_aggregates *map, graph network,
                            uint32_t *keys, uint64_t pairing_axes)
{
    relax_task task = task_on_blocks(TASK_WRITE_LINKS, level, map, keys, NULL, NULL);
    task.nodes.network = network;
    task.nodes.pairing_axes = pairing_axes;
    return task;
}

relax_task task_restrict_to_nodes(const relax_level *level, const cell_aggregates *map, double *rhs,
                                  void *solution, const void *load)
{
    return task_on_blocks(TASK_RESTRICT_TO_NODES, level, map, rhs, solution, load);
}

relax_task task_prolong_from_nodes(const relax_level *level, const cell_aggregates *map, void *to,
                                   void *solution, const double *correction)
{
    relax_task task = task_on(TASK_PROLONG_FROM_NODES, level, to, solution, correction);
    task.nodes.map = *map;
    return task;
}

relax_task task_sum_for_nodes(const relax_level *level, const cell_aggregates *map, double *sums, void *field,
                              piece_weighting weighting)
{
    relax_task task = task_on_blocks(TASK_SUM_FOR_NODES, level, map, sums, field, NULL);
    task.nodes.weighting = weighting;
    return task;
}

relax_task task_subtract_means(const relax_level *level, const cell_aggregates *map, void *field,
                               const double *means, piece_weighting weighting)
{
    relax_task task = task_on(TASK_SUBTRACT_MEANS, level, field, NULL, means);
    task.nodes.map = *map;
    task.nodes.weighting = weighting;
    return task;
}
