/*
 * Every shape is reduced to the one operator of level.h. An insulator is a face of alpha 0. A Robin wall is a
 * Dirichlet wall behind a poorer face. A link to a fixed cell becomes a part of lambda and of the load, and
 * is then closed. Rotation about the axis is a weight on every face and cell.
 */
#include "gpu/kinds/relax/medium.h"

#include "gpu/kinds/relax/ops/medium_tasks.h"
#include "gpu/kinds/relax/solvers/levels.h"

/* A medium given by cell with more contrast than this is taken to be too intricate for regular blocks. */
static const double MAX_SMOOTH_CONTRAST = 10;

static const grid_field *field_of(const relax_problem *problem, int id)
{
    return &problem->spec->fields[id];
}

static int dimensions_of(const relax_problem *problem)
{
    return problem->spec->grid.box.dimensions;
}

/* Arrays start as zeros. */
static bool load_unless_zero(relax_problem *problem, int id, void *to)
{
    return grid_field_is_zero(field_of(problem, id)) ||
           grid_load_cells(&problem->loader, field_of(problem, id), to);
}

static bool load_alpha_by_cell(relax_problem *problem)
{
    relax_level *const level = &problem->level;
    if (!grid_load_cells(&problem->loader, field_of(problem, FIELD_ALPHA), problem->spare)) {
        return false;
    }
    if (relax_keeps_alpha_by_cell(problem->spec)) {
        level->resistivities = problem_allocate_array(problem, level->shape);
        problem_run(problem, task_invert(level, level->resistivities, problem->spare));
        return true;
    }
    for (int axis = 0; axis < dimensions_of(problem); axis++) {
        level->alphas[axis] = problem_allocate_array(problem, shape_of_faces(level->shape, axis));
        problem_run(problem, task_harmonic_faces(level, level->alphas[axis], problem->spare, axis));
    }
    return true;
}

static bool load_alpha(relax_problem *problem)
{
    const grid_field *const alpha = field_of(problem, FIELD_ALPHA);
    relax_level *const level = &problem->level;
    if (!relax_needs_faces(problem->spec)) {
        return grid_check_uniform(&problem->loader, alpha);
    }
    if (grid_field_is_by_cell(alpha)) {
        return load_alpha_by_cell(problem);
    }
    for (int axis = 0; axis < dimensions_of(problem); axis++) {
        level->alphas[axis] = problem_allocate_array(problem, shape_of_faces(level->shape, axis));
        if (!grid_load_faces(&problem->loader, alpha, axis, level->alphas[axis])) {
            return false;
        }
    }
    return true;
}

/* Returns whether any face is closed. */
static bool survey_alpha(relax_problem *problem)
{
    if (level_has_one_alpha(&problem->level)) {
        problem->min_alpha = problem->max_alpha = field_of(problem, FIELD_ALPHA)->typical;
        return false;
    }
    const relax_reduction faces = problem_reduce(problem, task_survey_faces(&problem->level));
    const bool has_open = faces.peaks[LARGEST_ALPHA] > 0;
    problem->min_alpha = has_open ? -faces.peaks[NEGATED_MIN_OPEN_ALPHA] : 1;
    problem->max_alpha = has_open ? faces.peaks[LARGEST_ALPHA] : 1;
    return faces.sums[COUNT_OF_CLOSED] > 0;
}

static relax_reduction summarise_spare(relax_problem *problem)
{
    return problem_reduce(problem, task_summarise(problem->level.shape, problem->spare, NULL, 0));
}

/* A link to a fixed region has the alpha of a cell's centre, where a formula may be 0 though on no face. */
static bool may_close_links_to_regions(relax_problem *problem)
{
    return problem->spec->fixed.count > 0 && summarise_spare(problem).peaks[NEGATED_LOWEST_VALUE] == 0;
}

/* Leaves alpha at the cells' centres in the spare, where load_alpha_by_cell has left it already. */
static bool load_alpha_at_centres(relax_problem *problem)
{
    const grid_field *const alpha = field_of(problem, FIELD_ALPHA);
    if (!grid_field_is_by_cell(alpha) && !grid_load_cells(&problem->loader, alpha, problem->spare)) {
        return false;
    }
    problem->mean_alpha =
        summarise_spare(problem).sums[SUM_OF_VALUES] / (double)shape_cells(problem->level.shape);
    return true;
}

/* The load is free for this, as the right-hand side comes later. */
static bool mark_regions(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    double values[MAX_REGIONS];
    for (size_t k = 0; k < spec->fixed.count; k++) {
        values[k] = relax_region_at(spec, k)->value.value;
        if (!grid_load_cells(&problem->loader, &relax_region_at(spec, k)->where, problem->load)) {
            return false;
        }
        problem_run(problem, task_mark_region(&problem->level, problem->load, (int)k + 1));
    }
    problem_clear(problem, problem->load);
    problem->region_values = problem_copy_of(problem, values, spec->fixed.count * sizeof *values);
    for (size_t k = 0; k < spec->fixed.count; k++) {
        if (problem_reduce(problem, task_count_role(&problem->level, (int)k + 1)).sums[COUNT_WITH_ROLE] ==
            0) {
            return relax_refuse_empty_region(spec, k, &problem->run->why);
        }
    }
    return true;
}

static bool link_regions(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const relax_level *const level = &problem->level;
    for (int axis = 0; axis < dimensions_of(problem); axis++) {
        problem_run(problem, task_link_regions(level, problem->spare, axis));
        for (size_t k = 0; k < spec->fixed.count; k++) {
            const grid_field *const where = &relax_region_at(spec, k)->where;
            if (!grid_field_is_by_cell(where) &&
                !grid_scale_faces_at_surface(&problem->loader, where, level->roles, (int)k + 1, axis,
                                             level->alphas[axis])) {
                return false;
            }
        }
    }
    return true;
}

static bool assign_roles(relax_problem *problem, bool has_closed_faces)
{
    relax_level *const level = &problem->level;
    const bool has_regions = problem->spec->fixed.count > 0;
    if (has_closed_faces && problem->spec->method.value != RELAX_MULTIGRID) {
        return relax_refuse_for_sweeps(problem->spec, "alpha", "an alpha of 0", &problem->run->why);
    }
    if (has_regions || has_closed_faces) {
        level->roles = problem_allocate(problem, (size_t)shape_values(level->shape));
    }
    if (has_regions && !(mark_regions(problem) && link_regions(problem))) {
        return false;
    }
    if (has_closed_faces) {
        problem->excluded = (int64_t)problem_reduce(problem, task_exclude(level)).sums[COUNT_WITH_ROLE];
    }
    return true;
}

static bool load_lambda(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const grid_field *const lambda = field_of(problem, FIELD_LAMBDA);
    relax_level *const level = &problem->level;
    const bool gets_more =
        spec->fixed.count > 0 || (relax_is_axisymmetric(spec) && !grid_field_is_zero(lambda));
    if (grid_field_is_uniform(lambda) && !gets_more) {
        return grid_check_uniform(&problem->loader, lambda);
    }
    void *const lambdas = problem_allocate_array(problem, level->shape);
    if (!load_unless_zero(problem, FIELD_LAMBDA, lambdas)) {
        return false;
    }
    /* One that is 0 everywhere may leave the problem singular. */
    if (spec->fixed.count > 0 || problem_magnitude(problem, level->shape, lambdas) > 0) {
        level->lambdas = lambdas;
    }
    return true;
}

static bool load_wall_array(relax_problem *problem, const grid_field *field, int axis, int side, void **array)
{
    *array = problem_allocate_array(problem, shape_of_wall(problem->level.shape, axis));
    return grid_field_is_zero(field) || grid_load_wall(&problem->loader, field, axis, side, *array);
}

static bool load_wall(relax_problem *problem, int axis, int side)
{
    const grid_box *const box = &problem->spec->grid.box;
    const grid_field *const values = relax_wall_values(problem->spec, axis, side);
    const grid_field *const film = grid_boundary_film(&problem->spec->boundary, axis, side);
    const double spacing = box->size[axis] / box->shape.cells[axis];
    problem->walls.spacing[axis] = spacing;
    if (film != NULL) {
        if (!load_wall_array(problem, film, axis, side, &problem->film_shares[axis][side])) {
            return false;
        }
        problem_run(problem,
                    task_add_film(&problem->level, problem->film_shares[axis][side], axis, side, spacing));
    }
    return (film == NULL && grid_field_is_zero(values)) ||
           load_wall_array(problem, values, axis, side, &problem->walls.values[axis][side]);
}

static void weight_by_radius(relax_problem *problem)
{
    const relax_level *const level = &problem->level;
    problem_run(problem,
                task_weight_by_radius(level, shape_of_faces(level->shape, 0), level->alphas[0], 0.5));
    problem_run(problem, task_weight_by_radius(level, shape_of_faces(level->shape, 1), level->alphas[1], 0));
    problem_run(problem, task_weight_by_radius(level, level->shape, problem->load, 0.5));
    if (level->lambdas != NULL) {
        problem_run(problem, task_weight_by_radius(level, level->shape, level->lambdas, 0.5));
    }
}

static bool load_fields(relax_problem *problem)
{
    const grid_field *const exact = field_of(problem, FIELD_EXACT);
    if (!load_unless_zero(problem, FIELD_RHS, problem->load) ||
        !load_unless_zero(problem, FIELD_INITIAL, problem->solution) || !load_lambda(problem)) {
        return false;
    }
    for (int wall = 0; wall < 2 * dimensions_of(problem); wall++) {
        if (!load_wall(problem, wall / 2, wall % 2)) {
            return false;
        }
    }
    /* `exact` is loaded again at the end, but a fault in it should not wait until then. */
    return exact->form != FIELD_FORMULA || grid_load_cells(&problem->loader, exact, problem->spare);
}

/* A film that varies may be 0 everywhere. */
static bool has_open_film(const relax_spec *spec)
{
    bool found = false;
    for (int wall = 0; wall < 2 * spec->grid.box.dimensions; wall++) {
        const grid_field *const film = grid_boundary_film(&spec->boundary, wall / 2, wall % 2);
        found |= film != NULL && grid_field_is_uniform(film) && film->typical > 0;
    }
    return found;
}

/* Only the aggregates know the pieces of a medium that is not connected, and the weighted mean of any. */
static void choose_cycle(relax_problem *problem, bool has_closed_faces)
{
    const relax_spec *const spec = problem->spec;
    const bool has_no_lambda = problem->level.lambda == 0 && problem->level.lambdas == NULL;
    const bool may_float = has_no_lambda && !relax_has_fixed_wall(spec) && !has_open_film(spec);
    const bool is_intricate = grid_field_is_by_cell(field_of(problem, FIELD_ALPHA)) &&
                              problem->max_alpha > MAX_SMOOTH_CONTRAST * problem->min_alpha;
    problem->may_have_floating_pieces = has_closed_faces || (may_float && relax_has_shapes(spec));
    problem->is_singular = may_float && !problem->may_have_floating_pieces;
    problem->needs_aggregates =
        problem->may_have_floating_pieces || is_intricate || problem->level.resistivities != NULL;
}

bool medium_load(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    relax_level *const level = &problem->level;
    *level = level_of(spec, spec->grid.box.shape);
    const bool needs_centres = spec->fixed.count > 0 || spec->through.origin != ABSENT;
    if (!load_alpha(problem) || (needs_centres && !load_alpha_at_centres(problem))) {
        return false;
    }
    const bool has_closed_faces = survey_alpha(problem) || may_close_links_to_regions(problem);
    if (!assign_roles(problem, has_closed_faces) || !load_fields(problem)) {
        return false;
    }
    grid_loader_release(&problem->loader);
    if (relax_is_axisymmetric(spec)) {
        weight_by_radius(problem);
    }
    if (level->roles != NULL) {
        problem_run(problem, task_fill_by_role(level, problem->load, NULL, 0));
        problem_run(problem, task_fill_by_role(level, problem->solution, NULL, 0));
    }
    problem->whole_level = *level;
    choose_cycle(problem, has_closed_faces);
    return problem_is_ok(problem);
}
