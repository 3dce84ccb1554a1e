#include "gpu/kinds/relax/amg/hierarchy.h"

#include "gpu/kinds/relax/amg/cycle_ops.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    MAX_DENSE_NODES = 200,

    /* Below this, launches take most of a GPU's time, so 2-D levels are paired three times, as in 3-D. */
    LAUNCH_BOUND_NODES = 10000,
    MAX_VISITS = 64,
    MIN_QUICK_VISITS = 4
};

/*
 * A visit to the small levels takes as long in launches as a cycle spends on about this many of the grid's
 * links. So a larger grid's quick cycle makes more visits, and has no more levels that take only one step.
 */
static const double LINKS_PER_VISIT = 1e7;

/* The weights of Jacobi's sweeps. The two are Chebyshev's polynomial for the upper 3/4 of the spectrum. */
static const double LONE_OMEGA = 0.8;
static const double FIRST_OMEGA = 0.5617;
static const double SECOND_OMEGA = 1.3895;

/* A level that keeps more of its nodes than this lets the next accept worse aggregates. */
static const double STALLED_SHARE = 0.6;

/* A level takes a second step only if its work over all visits fits a budget, this share of the last. */
static const double WORK_SHARE = 0.9;
static const double FIRST_WORK_SHARE = 2; /* of the grid's, which has more to do than smooth */

static void add_level(graph_hierarchy *self, graph network)
{
    self->levels = must_resize(self->levels, (size_t)(self->count + 1) * sizeof *self->levels);
    self->levels[self->count++] = (graph_level){.network = network, .steps = 1};
}

static void add_coarser_levels(graph_hierarchy *self, keyed_graph level, int dimensions, int64_t finer_links)
{
    double max_loss = MAX_LOSS;
    double visits = 1;
    double allowed_work = FIRST_WORK_SHARE * (double)finer_links;
    while (level.link_count > 0 && graph_runner_is_ok(&self->runner)) {
        graph_level *const last = &self->levels[self->count - 1];
        const double work = (double)(level.link_count + level.network.nodes);
        last->steps = 2 * visits * work <= allowed_work && 2 * visits <= MAX_VISITS ? 2 : 1;
        visits *= last->steps;
        allowed_work *= WORK_SHARE;

        const int pairings = dimensions == 3 || level.network.nodes < LAUNCH_BOUND_NODES ? 3 : 2;
        const keyed_graph coarse = graph_coarsen(&self->runner, level, pairings, max_loss, &last->groups);
        max_loss = coarse.network.nodes > STALLED_SHARE * level.network.nodes ? 4 * max_loss : MAX_LOSS;
        device_release(self->runner.stream, level.keys);
        level = coarse;
        add_level(self, level.network);
    }
    device_release(self->runner.stream, level.keys);
}

static level_vectors allocate_vectors(const graph_runner *runner, int nodes)
{
    return (level_vectors){
        graph_allocate(runner, nodes, sizeof(double)), graph_allocate(runner, nodes, sizeof(double)),
        graph_allocate(runner, nodes, sizeof(double)), graph_allocate(runner, nodes, sizeof(double)),
        graph_allocate(runner, 2, sizeof(graph_reduction))};
}

/* A task on each node of a level, with its vectors and those of the next. */
static graph_task task_on(const graph_hierarchy *self, int k)
{
    const graph_level *const level = &self->levels[k];
    const graph_level coarse = k + 1 < self->count ? level[1] : (graph_level){0};
    return (graph_task){.count = level->network.nodes,
                        .network = level->network,
                        .groups = level->groups,
                        .vectors = {.own = level->vectors,
                                    .coarse = coarse.vectors,
                                    .coarse_diagonals = coarse.network.diagonals,
                                    .dense = self->factors}};
}

static void factorise(graph_hierarchy *self)
{
    const int nodes = self->levels[self->dense_level].network.nodes;
    self->factors.matrix = graph_allocate(&self->runner, (int64_t)nodes * (nodes + 1), sizeof(double));
    self->factors.pivots = graph_allocate(&self->runner, nodes, sizeof(graph_reduction));
    graph_task task = task_on(self, self->dense_level);
    graph_run(&self->runner, GRAPH_DENSE_FILL, task);
    for (int step = 0; step < nodes && graph_runner_is_ok(&self->runner); step++) {
        task.vectors.dense.step = step;
        task.count = nodes - step;
        task.reduction = &self->factors.pivots[step];
        graph_run(&self->runner, GRAPH_DENSE_PIVOT, task);
        task.count = (nodes - step - 1) * (nodes + 1);
        task.reduction = NULL;
        graph_run(&self->runner, GRAPH_DENSE_ELIMINATE, task);
    }
}

graph_hierarchy hierarchy_build(graph_runner runner, keyed_graph finest, int dimensions, int64_t finer_links)
{
    graph_hierarchy self = {.runner = runner,
                            .quick_visits = fmax(MIN_QUICK_VISITS, (double)finer_links / LINKS_PER_VISIT)};
    add_level(&self, finest.network);
    add_coarser_levels(&self, finest, dimensions, finer_links);
    for (int k = 0; k < self.count; k++) {
        self.levels[k].vectors = allocate_vectors(&runner, self.levels[k].network.nodes);
    }
    while (self.dense_level < self.count - 1 &&
           self.levels[self.dense_level].network.nodes > MAX_DENSE_NODES) {
        self.dense_level++;
    }
    if (self.dense_level < self.count - 1) {
        factorise(&self);
    }
    return self;
}

void hierarchy_release(graph_hierarchy *self)
{
    device_stream *const stream = self->runner.stream;
    for (int k = 0; k < self->count; k++) {
        const level_vectors *const vectors = &self->levels[k].vectors;
        graph_release(&self->runner, self->levels[k].network);
        grouping_release(&self->runner, self->levels[k].groups);
        device_release(stream, vectors->rhs);
        device_release(stream, vectors->solution);
        device_release(stream, vectors->second);
        device_release(stream, vectors->spare);
        device_release(stream, vectors->steps);
    }
    device_release(stream, self->factors.matrix);
    device_release(stream, self->factors.pivots);
    graph_runner_close(&self->runner);
    free(self->levels);
}

/* One visit to a level in a cycle. */
typedef struct {
    const graph_hierarchy *hierarchy;
    bool is_thorough;
    int level;
    int visits; /* that the level gets in all */
} level_visit;

static bool has_second_step(level_visit at)
{
    const bool is_afforded = at.is_thorough || 2 * at.visits <= at.hierarchy->quick_visits;
    return at.hierarchy->levels[at.level].steps == 2 && is_afforded;
}

static graph_task task_of_visit(level_visit at)
{
    graph_task task = task_on(at.hierarchy, at.level);
    task.vectors.has_second_step = has_second_step(at);
    task.vectors.omega = at.is_thorough ? FIRST_OMEGA : LONE_OMEGA;
    return task;
}

/* Returns the task with its two arrays swapped. */
static graph_task sweep_again(const graph_runner *runner, graph_task task)
{
    graph_task sweep = task;
    sweep.vectors.omega = SECOND_OMEGA;
    graph_run(runner, GRAPH_SMOOTH, sweep);
    task.vectors.from = sweep.vectors.to;
    task.vectors.to = sweep.vectors.from;
    return task;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as there are levels */

static void solve_level(level_visit at);

/* The first sweep has been made, in `spare`. */
static void find_correction(level_visit at, double *correction)
{
    const graph_runner *const runner = &at.hierarchy->runner;
    graph_task task = task_of_visit(at);
    task.vectors.from = task.vectors.own.spare;
    task.vectors.to = correction;
    if (at.is_thorough) {
        task = sweep_again(runner, task);
    }
    graph_run(runner, GRAPH_RESIDUAL, task);
    graph_task restriction = task;
    restriction.count = at.hierarchy->levels[at.level + 1].network.nodes;
    graph_run(runner, GRAPH_RESTRICT, restriction);

    solve_level(
        (level_visit){at.hierarchy, at.is_thorough, at.level + 1, at.visits * (1 + has_second_step(at))});

    graph_run(runner, GRAPH_PROLONG, task);
    if (at.is_thorough) {
        task = sweep_again(runner, task);
    }
    graph_run(runner, GRAPH_SMOOTH, task);
}

/* One or two steps of conjugate gradients, each preconditioned by the coarser levels: Notay's K-cycle. */
static void solve_level(level_visit at)
{
    const graph_runner *const runner = &at.hierarchy->runner;
    const graph_task task = task_of_visit(at);
    const level_vectors *const own = &task.vectors.own;
    if (at.level == at.hierarchy->count - 1) {
        graph_run(runner, GRAPH_SOLVE_NODE, task);
        return;
    }
    if (at.level == at.hierarchy->dense_level) {
        graph_run(runner, GRAPH_DENSE_FORWARD, task);
        graph_run(runner, GRAPH_DENSE_BACKWARD, task);
        return;
    }
    graph_task measuring = task;
    find_correction(at, own->solution);
    measuring.reduction = &own->steps[0];
    graph_run(runner, GRAPH_MEASURE_FIRST, measuring);
    if (has_second_step(at)) {
        graph_run(runner, GRAPH_UPDATE_RHS, task);
        find_correction(at, own->second);
        measuring.reduction = &own->steps[1];
        graph_run(runner, GRAPH_MEASURE_SECOND, measuring);
    }
    graph_run(runner, GRAPH_COMBINE_STEPS, task);
}

/* NOLINTEND(misc-no-recursion) */

void hierarchy_solve(const graph_hierarchy *self, bool is_thorough)
{
    const level_visit first = {self, is_thorough, .visits = 1};
    if (graph_runner_is_ok(&self->runner)) {
        graph_run(&self->runner, GRAPH_BEGIN_CYCLE, task_of_visit(first));
        solve_level(first);
    }
}

void hierarchy_find_piece_means(const graph_hierarchy *self, graph_reduction *found)
{
    for (int k = 0; k + 1 < self->count; k++) {
        graph_task task = task_on(self, k);
        task.count = self->levels[k + 1].network.nodes;
        graph_run(&self->runner, GRAPH_SUM_MEMBERS, task);
    }
    for (int k = self->count - 1; k >= 0; k--) {
        if (found != NULL) {
            graph_reduction_add(found, graph_reduce(&self->runner, GRAPH_FIND_PIECE_MEAN, task_on(self, k)));
        } else {
            graph_run(&self->runner, GRAPH_FIND_PIECE_MEAN, task_on(self, k));
        }
    }
}
