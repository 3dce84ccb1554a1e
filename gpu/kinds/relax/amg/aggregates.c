#include "gpu/kinds/relax/amg/aggregates.h"

#include "gpu/kinds/relax/ops/aggregate_tasks.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

/* Two bits for each pairing: the axis along which the blocks, at their size by then, are coupled best. */
static uint64_t pairing_axes_of(const relax_level *level, grid_shape blocks)
{
    double coupling[AXES] = {level->coupling[0], level->coupling[1], level->coupling[2]};
    uint64_t axes = 0;
    for (int bit = 0; bit < 32; bit++) {
        int best = 0;
        for (int axis = 1; axis < AXES; axis++) {
            const bool is_better = blocks.cells[best] == 1 || coupling[axis] > 1.5 * coupling[best];
            best = blocks.cells[axis] > 1 && is_better ? axis : best;
        }
        axes |= (uint64_t)best << 2 * bit;
        coupling[best] /= 4;
        blocks.cells[best] = (blocks.cells[best] + 1) / 2;
    }
    return axes;
}

/* Nodes and links are counted in an int. */
static int checked_count(relax_problem *problem, double count)
{
    if (count >= INT32_MAX) {
        fail(&problem->run->stream->fault, FAIL_TOO_LARGE, "cells",
             "the medium needs %.3g links on its first coarse level, and at most 2^31 are possible", count);
        return 0;
    }
    return (int)count;
}

static keyed_graph first_graph(relax_problem *problem, const graph_runner *runner, cell_aggregates *map,
                               int64_t *grid_links)
{
    const relax_level *const level = &problem->level;
    const int *const cells = level->shape.cells;
    map->blocks = shape_of((cells[0] + 1) / 2, (cells[1] + 1) / 2, (cells[2] + 1) / 2);
    map->labels = graph_allocate(runner, shape_values(map->blocks), sizeof *map->labels);
    map->first_node = graph_allocate(runner, shape_values(map->blocks), sizeof *map->first_node);
    const relax_reduction split = problem_reduce(problem, task_split_blocks(level, map));
    graph_scan(runner, map->first_node, shape_values(map->blocks) + 1);

    /* Scaled so, single precision has all its range for the contrast. */
    map->scale = split.peaks[LARGEST_WEIGHT] > 0 ? 1 / split.peaks[LARGEST_WEIGHT] : 1;
    *grid_links = (int64_t)split.sums[COUNT_OF_CELLS] * 2 * problem->spec->grid.box.dimensions;

    const int nodes = checked_count(problem, split.sums[COUNT_OF_AGGREGATES]);
    keyed_graph first = {graph_allocate_nodes(runner, nodes),
                         .keys = graph_allocate(runner, nodes, sizeof(uint32_t))};
    const relax_reduction counted = problem_reduce(problem, task_count_links(level, map, first.network));
    first.link_count = checked_count(problem, counted.sums[COUNT_OF_LINKS]);
    first.network.links = graph_allocate(runner, first.link_count, sizeof(graph_link));
    graph_scan(runner, first.network.first_link, nodes + 1);
    problem_run(problem,
                task_write_links(level, map, first.network, first.keys, pairing_axes_of(level, map->blocks)));
    return first;
}

const aggregates *aggregates_of(relax_problem *problem)
{
    if (problem->aggregates == NULL) {
        aggregates *const self = must_allocate(sizeof *self);
        const graph_runner runner = graph_runner_open(problem->run->stream);
        int64_t grid_links = 0;
        const keyed_graph first = first_graph(problem, &runner, &self->map, &grid_links);
        self->hierarchy = hierarchy_build(runner, first, problem->spec->grid.box.dimensions, grid_links);
        problem->aggregates = self;
    }
    return problem->aggregates;
}

void aggregates_free(aggregates *self)
{
    if (self != NULL) {
        device_release(self->hierarchy.runner.stream, self->map.labels);
        device_release(self->hierarchy.runner.stream, self->map.first_node);
        hierarchy_release(&self->hierarchy);
        free(self);
    }
}

void aggregates_run_cycle(relax_problem *problem, const smoother *finest, bool is_thorough)
{
    const aggregates *const self = aggregates_of(problem);
    const level_vectors *const vectors = &self->hierarchy.levels[0].vectors;
    void *const correction = finest->correction;
    smooth_and_restrict(
        problem, finest,
        task_restrict_to_nodes(finest->level, &self->map, vectors->rhs, correction, finest->residual));
    hierarchy_solve(&self->hierarchy, is_thorough);
    prolong_and_smooth(
        problem, finest,
        task_prolong_from_nodes(finest->level, &self->map, correction, correction, vectors->solution));
}

static void find_means(relax_problem *problem, void *field, piece_weighting summed,
                       piece_weighting subtracted, graph_reduction *found)
{
    const aggregates *const self = aggregates_of(problem);
    const level_vectors *const vectors = &self->hierarchy.levels[0].vectors;
    problem_run(problem, task_sum_for_nodes(&problem->level, &self->map, vectors->rhs, field, summed));
    problem_run(problem, task_sum_for_nodes(&problem->level, &self->map, vectors->second, NULL,
                                            summed != EQUALLY ? summed : subtracted));
    hierarchy_find_piece_means(&self->hierarchy, found);
}

graph_reduction aggregates_find_means(relax_problem *problem, void *field, piece_weighting summed,
                                      piece_weighting subtracted)
{
    graph_reduction found = {{0}, 0};
    find_means(problem, field, summed, subtracted, &found);
    return found;
}

void aggregates_remove_means(relax_problem *problem, void *field, piece_weighting summed,
                             piece_weighting subtracted, graph_reduction *found)
{
    find_means(problem, field, summed, subtracted, found);
    const aggregates *const self = problem->aggregates;
    problem_run(problem, task_subtract_means(&problem->level, &self->map, field,
                                             self->hierarchy.levels[0].vectors.solution, subtracted));
}
