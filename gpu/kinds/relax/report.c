#include "gpu/kinds/relax/report.h"

#include "gpu/kinds/relax/files.h"
#include "gpu/kinds/relax/floating.h"
#include "gpu/kinds/relax/ops/medium_tasks.h"
#include "gpu/kinds/relax/solvers/accuracy.h"
#include "gpu/runtime/result_numbers.h"

enum {
    LAST_COUNTED_ROLE = ROLE_EXCLUDED - 1
};

static const double MAX_SHARE_OF_ROUNDING = 1e-3; /* in effective_alpha */

static void set_number(json_t *result, const char *key, double number)
{
    json_object_set_new(result, key, number_or_null(number));
}

static double cell_volume(const grid_box *box)
{
    return box->size[0] * box->size[1] * box->size[2] / (double)shape_cells(box->shape);
}

/* Over all cells but the excluded ones. */
static relax_reduction summarise(relax_problem *problem, void *field, const void *subtracted, double centre)
{
    return problem_reduce(
        problem, task_summarise_cells(&problem->level, field, subtracted, centre, LAST_COUNTED_ROLE));
}

/* The count of the cells that are not excluded, or their sum of 2 pi y. */
static double total_weight(relax_problem *problem)
{
    const grid_shape shape = problem->level.shape;
    if (!relax_is_axisymmetric(problem->spec)) {
        return (double)(shape_cells(shape) - problem->excluded);
    }
    problem_run(problem, task_combine(shape, problem->spare, 0, NULL, 0, NULL, 1));
    return summarise(problem, problem->spare, NULL, 0).sums[SUM_OF_VALUES];
}

/* `summary` has its squares about 0, which serve where the mean is 0 too. */
static void add_statistics(relax_problem *problem, relax_reduction summary, json_t *result)
{
    const double weight = total_weight(problem);
    const double mean = summary.sums[SUM_OF_VALUES] / weight;
    const bool has_no_mean = problem->is_centred && problem->is_singular;
    const relax_reduction about_mean =
        has_no_mean ? summary : summarise(problem, problem->solution, NULL, mean);
    set_number(result, "min", -summary.peaks[NEGATED_LOWEST_VALUE]);
    set_number(result, "max", summary.peaks[HIGHEST_VALUE]);
    set_number(result, "mean", mean);
    set_number(result, "stddev", sqrt(about_mean.sums[SUM_OF_SQUARES] / weight));
    set_number(result, "integral", summary.sums[SUM_OF_VALUES] * cell_volume(&problem->spec->grid.box));
    json_object_set_new(result, "excluded", json_integer(problem->excluded));
}

static json_t *fluxes_of(relax_problem *problem, solved_field field)
{
    const relax_spec *const spec = problem->spec;
    const grid_box *const box = &spec->grid.box;
    json_t *const fluxes = json_object();
    for (int wall = 0; wall < 2 * box->dimensions; wall++) {
        const wall_type type = box->walls[wall / 2][wall % 2];
        if (type == WALL_PERIODIC || relax_wall_is_axis(spec, wall / 2, wall % 2)) {
            continue;
        }
        const bool is_closed = type == WALL_NEUMANN && field.walls->values[wall / 2][wall % 2] == NULL;
        const double inflow =
            is_closed
                ? 0
                : problem_reduce(problem, task_wall_flux(field, wall / 2, wall % 2)).sums[SUM_OF_INFLOW];
        set_number(fluxes, GRID_WALL_PARAMS[wall].key, inflow * cell_volume(box));
    }
    for (size_t k = 0; k < spec->fixed.count; k++) {
        const relax_reduction region = problem_reduce(problem, task_region_flux(field, (int)k + 1));
        set_number(fluxes, spec->fixed.names[k], region.sums[SUM_OF_INFLOW] * cell_volume(box));
    }
    return fluxes;
}

/* About the effective alpha that rounding a u near 1 would show, were the best conductor everywhere. */
static double rounding_of_effective_alpha(const relax_problem *problem)
{
    const grid_box *const box = &problem->spec->grid.box;
    const double length = box->size[problem->spec->through.value];
    const double last_place = problem_epsilon(problem) / 2;
    const double variance = last_place * last_place / 12;
    double couplings = 0;
    for (int axis = 0; axis < box->dimensions; axis++) {
        couplings += box->shape.cells[axis] > 1 ? problem->level.coupling[axis] : 0;
    }
    return 2 * variance * problem->max_alpha * couplings * length * length;
}

/*
 * With walls at 1 and 0, the flux is twice the energy. That is far more accurate than the sum at a wall, as
 * its error is of second order in u's. Any path between the walls passes through u = 1/2, and without one
 * every piece is level.
 */
static void add_transport(relax_problem *problem, relax_reduction links, json_t *result)
{
    const grid_box *const box = &problem->spec->grid.box;
    const ptrdiff_t axis = problem->spec->through.value;
    const bool has_path = links.sums[COUNT_ACROSS_HALF] > 0 || !isfinite(links.sums[SUM_OF_ENERGY]);
    const double flux = has_path ? 2 * links.sums[SUM_OF_ENERGY] * cell_volume(box) : 0;
    const double area = box->size[0] * box->size[1] * box->size[2] / box->size[axis];
    const double effective = flux * box->size[axis] / area;
    set_number(json_object_get(result, "flux"), GRID_WALL_PARAMS[2 * axis].key, flux);
    set_number(json_object_get(result, "flux"), GRID_WALL_PARAMS[2 * axis + 1].key, -flux);
    set_number(result, "effective_alpha", effective);
    set_number(result, "tortuosity", has_path ? problem->mean_alpha / effective : NAN);
    if (!has_path) {
        run_warn(problem->run, "no_path", "no cells with alpha above 0 connect the two walls across %c",
                 "xyz"[axis]);
    } else if (rounding_of_effective_alpha(problem) > MAX_SHARE_OF_ROUNDING * effective) {
        run_warn(problem->run, "inaccurate", "effective_alpha may be too high by about %.2g; %s",
                 rounding_of_effective_alpha(problem), advice_on_rounding(problem->spec));
    }
}

static void add_flows(relax_problem *problem, solved_field field, json_t *result)
{
    const relax_reduction links = problem_reduce(problem, task_energy(field));
    json_object_set_new(result, "flux", fluxes_of(problem, field));
    set_number(result, "energy", links.sums[SUM_OF_ENERGY] * cell_volume(&problem->spec->grid.box));
    if (problem->spec->through.origin != ABSENT) {
        add_transport(problem, links, result);
    }
}

static bool add_error(relax_problem *problem, json_t *result)
{
    const grid_field *const exact = &problem->spec->fields[FIELD_EXACT];
    if (exact->form == FIELD_ABSENT) {
        return true;
    }
    if (!grid_load_cells(&problem->loader, exact, problem->spare)) {
        return false;
    }
    if (problem->is_centred) {
        floating_centre(problem, problem->spare);
    }
    set_number(result, "max_error",
               summary_magnitude(summarise(problem, problem->solution, problem->spare, 0)));
    return true;
}

/* The walls as probes see them: a Robin wall is a Dirichlet wall at the u that it has taken. */
static wall_data walls_for_probes(relax_problem *problem, solved_field field)
{
    wall_data walls = *field.walls;
    field.walls = &walls;
    for (int wall = 0; wall < 2 * AXES; wall++) {
        const void *const shares = problem->film_shares[wall / 2][wall % 2];
        if (shares != NULL) {
            const grid_shape shape = shape_of_wall(problem->level.shape, wall / 2);
            void *const ambient = walls.values[wall / 2][wall % 2];
            walls.values[wall / 2][wall % 2] = problem_allocate_array(problem, shape);
            problem_run(problem,
                        task_combine(shape, walls.values[wall / 2][wall % 2], 1, ambient, 0, NULL, 0));
            problem_run(problem, task_remove_film(field, shares, wall / 2, wall % 2));
        }
    }
    return walls;
}

static bool add_probes(relax_problem *problem, solved_field field, json_t *result)
{
    const grid_spec *const grid = &problem->spec->grid;
    const size_t count = (size_t)grid->point_count;
    if (grid->probes.origin == ABSENT) {
        return true;
    }
    json_t *const list = json_array();
    json_object_set_new(result, "probes", list);
    if (count == 0) {
        return true;
    }
    const wall_data walls = walls_for_probes(problem, field);
    field.walls = &walls;
    const double *const points = problem_copy_of(problem, grid->points, count * sizeof *grid->points);
    double *const on_device = problem_allocate(problem, count * sizeof *on_device);
    problem_run(problem, task_probe(field, on_device, points, grid->point_count,
                                    grid->interpolation.value == GRID_NEAREST));
    double *const values = run_allocate(problem->run, grid->point_count, sizeof *values);
    const bool is_read = values != NULL && on_device != NULL &&
                         device_read(problem->run->stream, values, on_device, count * sizeof *values);
    for (size_t i = 0; is_read && i < count; i++) {
        json_array_append_new(list, number_or_null(values[i]));
    }
    run_free(problem->run, values);
    return is_read;
}

bool relax_report(relax_problem *problem, json_t *result)
{
    if (problem->is_centred) {
        floating_centre(problem, problem->solution);
    }
    if (problem->level.roles != NULL) {
        problem_run(problem, task_fill_by_role(&problem->level, problem->solution, NULL, 0));
    }
    problem_find_residual(problem, NULL, problem->reduction);
    set_number(result, "residual",
               problem_read_reduction(problem, problem->reduction).peaks[LARGEST_RESIDUAL]);
    if (problem->level.roles != NULL) {
        problem_run(problem,
                    task_fill_by_role(&problem->level, problem->solution, problem->region_values, NAN));
    }

    const solved_field field = {&problem->whole_level, problem->solution, &problem->walls};
    const relax_reduction summary = summarise(problem, problem->solution, NULL, 0);
    const double lowest = -summary.peaks[NEGATED_LOWEST_VALUE];
    const double highest = summary.peaks[HIGHEST_VALUE];
    add_statistics(problem, summary, result);
    add_flows(problem, field, result);
    if (!add_error(problem, result) || !add_probes(problem, field, result)) {
        return false;
    }
    if (problem->is_centred) {
        set_number(result, "mean_removed", problem->mean_removed);
    }
    if (run_wants(problem->run, RELAX_SOLUTION_PNG)) {
        json_object_set_new(result, "colour_range",
                            json_pack("[o, o]", number_or_null(lowest), number_or_null(highest)));
    }
    return relax_write_files(problem, field, lowest, highest) && problem_is_ok(problem);
}
