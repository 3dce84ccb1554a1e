#include "gpu/kinds/relax/load.h"

#include "gpu/kinds/relax/amg/aggregates.h"
#include "gpu/kinds/relax/floating.h"
#include "gpu/kinds/relax/ops/medium_tasks.h"

/* The mean of the load is taken for rounding below this share of its root mean square, or some epsilons. */
static const double FORMULA_ROUNDING = 1e-12;

static void fold_regions(relax_problem *problem)
{
    relax_level *const level = &problem->level;
    problem_run(problem, task_fold_regions(level, problem->load, problem->region_values));
    for (int axis = 0; axis < problem->spec->grid.box.dimensions; axis++) {
        level->alphas[axis] = problem_allocate_array(problem, shape_of_faces(level->shape, axis));
        problem_run(problem, task_close_regions(&problem->whole_level, level->alphas[axis], axis));
    }
}

static relax_reduction summarise_load(relax_problem *problem)
{
    return problem_reduce(problem, task_summarise(problem->level.shape, problem->load, NULL, 0));
}

/* The root mean square of the right-hand side, from the sum of the load's squares. */
static double usual_source(const relax_problem *problem, double squares)
{
    const relax_level *const level = &problem->level;
    return sqrt(squares / (double)shape_cells(level->shape)) /
           radial_weight(level, level->shape.cells[1] / 2.0);
}

/* Returns the largest mean that it found. */
static double subtract_mean(relax_problem *problem, relax_reduction summary)
{
    const grid_shape shape = problem->level.shape;
    if (problem->has_floating_pieces) {
        graph_reduction found = {{0}, 0};
        aggregates_remove_means(problem, problem->load, EQUALLY, BY_VOLUME, &found);
        return found.extreme;
    }
    const double mean = summary.sums[SUM_OF_VALUES] / (double)shape_cells(shape);
    problem_run(problem, task_combine(shape, problem->load, 1, problem->load, 0, NULL, -mean));
    return mean;
}

/*
 * Returns the load's summary afterwards. `squares` are those of the right-hand side, which the walls' inflow
 * may have cancelled since.
 *
 * A mean that is only rounding must not be spread over all cells where alpha varies: in those that hardly
 * conduct, it would be a large source. Conjugate gradients take it from those that conduct best.
 */
static relax_reduction make_compatible(relax_problem *problem, relax_reduction summary, double mean,
                                       double squares)
{
    const double usual = usual_source(problem, fmax(squares, summary.sums[SUM_OF_SQUARES]));
    problem->mean_removed = mean;
    if (fabs(mean) > usual * fmax(FORMULA_ROUNDING, 32 * problem_epsilon(problem))) {
        run_warn(problem->run, "incompatible",
                 problem->level.roles != NULL
                     ? "in a piece with no Dirichlet, Robin or fixed neighbour and lambda 0, rhs must "
                       "balance the inflow; up to %g was subtracted from it"
                     : "with no Dirichlet wall and lambda 0, rhs must balance the inflow through the walls; "
                       "%g was subtracted from it everywhere",
                 mean);
    }
    const bool is_rounding = fabs(mean) <= usual * fmax(FORMULA_ROUNDING, problem_epsilon(problem));
    if (mean == 0 || (is_rounding && problem->min_alpha < problem->max_alpha)) {
        return summary;
    }
    subtract_mean(problem, summary);
    summary = summarise_load(problem);

    /* What rounding leaves of a large mean may be much of what is left. */
    if (fabs(mean) > usual_source(problem, summary.sums[SUM_OF_SQUARES])) {
        const double rest = subtract_mean(problem, summary);
        problem->mean_removed += problem->has_floating_pieces ? 0 : rest;
        summary = summarise_load(problem);
    }
    return summary;
}

/* A source that has underflowed would pass for none, and u = 0 for its solution. */
static bool check_source_is_kept(relax_problem *problem)
{
    const grid_field *const rhs = &problem->spec->fields[FIELD_RHS];
    const bool underflows =
        problem->spec->grid.precision.value == GRID_FP32 && rhs->typical != 0 && (float)rhs->typical == 0;
    return !underflows || problem->largest_load > 0 ||
           fail(&problem->run->why, FAIL_INVALID, "rhs",
                "rhs is about %.2g, which is 0 in fp32; choose other units or fp64", rhs->typical);
}

/* Returns their largest mean of the load. */
static double find_floating_pieces(relax_problem *problem)
{
    const graph_reduction found = aggregates_find_means(problem, problem->load, EQUALLY, BY_VOLUME);
    const grid_field *const fields = problem->spec->fields;
    problem->has_floating_pieces = found.sums[0] > 0;
    problem->floating_pieces_move =
        problem->has_floating_pieces &&
        (!grid_field_is_zero(&fields[FIELD_RHS]) || !grid_field_is_zero(&fields[FIELD_INITIAL]) ||
         problem_has_wall_data(problem, WALL_NEUMANN));
    return found.extreme;
}

/* `sources` summarises the right-hand side alone. */
static bool prepare_for_testing(relax_problem *problem, relax_reduction sources, double largest_mean)
{
    const bool has_grown = problem->spec->fixed.count > 0 || problem_has_wall_data(problem, WALL_DIRICHLET) ||
                           problem_has_wall_data(problem, WALL_NEUMANN);
    relax_reduction summary = has_grown ? summarise_load(problem) : sources;
    problem->is_centred = problem->is_singular || problem->has_floating_pieces;
    if (problem->is_centred) {
        const double mean = problem->is_singular
                                ? summary.sums[SUM_OF_VALUES] / (double)shape_cells(problem->level.shape)
                                : largest_mean;
        summary = make_compatible(problem, summary, mean, sources.sums[SUM_OF_SQUARES]);
        if (!grid_field_is_zero(&problem->spec->fields[FIELD_INITIAL])) {
            floating_centre(problem, problem->solution);
        }
    }
    const bool is_held = box_has_dirichlet_wall(&problem->spec->grid.box) || problem->spec->fixed.count > 0;
    problem->largest_load = summary_magnitude(summary);
    problem->load_squares = (is_held ? sources : summary).sums[SUM_OF_SQUARES];
    return check_source_is_kept(problem);
}

bool load_complete(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const bool is_tested = spec->iterations.origin == ABSENT;
    const relax_reduction sources = is_tested ? summarise_load(problem) : empty_reduction();
    problem_fold_walls(problem, problem->load);
    if (spec->fixed.count > 0) {
        fold_regions(problem);
    }
    const double largest_mean = problem->may_have_floating_pieces ? find_floating_pieces(problem) : 0;
    if (is_tested && !prepare_for_testing(problem, sources, largest_mean)) {
        return false;
    }
    const bool is_only_walls = grid_field_is_zero(&spec->fields[FIELD_RHS]) && problem->mean_removed == 0;
    if (problem->level.resistivities != NULL && is_only_walls) {
        problem_release(problem, &problem->load);
    }
    return problem_is_ok(problem);
}
