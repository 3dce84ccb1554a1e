/* Checks the keys of `relax` against each other, and works out what a run needs from them. */
#include "protocol/kinds/relax/resolve.h"

#include "protocol/kinds/relax/shapes.h"
#include "protocol/kinds/relax/traits.h"

/* Of any value, leaving room to multiply it by another. */
static const double LARGEST[] = {[GRID_FP32] = 1e30, [GRID_FP64] = 1e100};

static const double MAX_OMEGA = 2 - 1e-6; /* that is chosen unasked */

bool relax_check(job_spec *job, failure *why)
{
    relax_spec *const spec = job->own;
    const double largest = LARGEST[spec->grid.precision.value];
    const grid_range any = {.min = -largest, .max = largest};
    const grid_range ranges[RELAX_FIELDS] = {
        [FIELD_RHS] = any,
        [FIELD_INITIAL] = any,
        [FIELD_ALPHA] = {1 / largest, largest, .takes_zero = true},
        [FIELD_LAMBDA] = {.min = -largest},
        [FIELD_EXACT] = any,
    };
    for (int id = 0; id < RELAX_FIELDS; id++) {
        if (!grid_field_check(&spec->fields[id], ranges[id], why)) {
            return false;
        }
    }
    return grid_boundary_check(&spec->boundary, any, why) && shapes_check(spec, any, why);
}

/* The first field that is an array, of the cells or else of a region; or NULL. */
static const grid_field *first_array(const relax_spec *spec)
{
    for (size_t k = 0; k < RELAX_FIELDS + spec->fixed.count; k++) {
        const grid_field *const field =
            k < RELAX_FIELDS ? &spec->fields[k] : &relax_region_at(spec, k - RELAX_FIELDS)->where;
        if (field->form == FIELD_ARRAY) {
            return field;
        }
    }
    return NULL;
}

static bool resolve_grid(relax_spec *spec, const job_inputs *inputs, failure *why)
{
    grid_spec *const grid = &spec->grid;
    const grid_field *const array =
        grid->cells.origin == ABSENT && grid->image.origin == ABSENT ? first_array(spec) : NULL;
    return (array == NULL || grid_field_read_shape(array, inputs, &grid->box, why)) &&
           grid_resolve(grid, inputs, why) && shapes_resolve(spec, inputs, why);
}

/* A formula's samples may all fall in an insulator. */
static double typical_alpha(const relax_spec *spec)
{
    const double typical = spec->fields[FIELD_ALPHA].typical;
    return typical > 0 ? typical : 1;
}

static bool resolve_stopping(relax_spec *spec, failure *why)
{
    if (spec->iterations.origin != ABSENT) {
        const char *const reason = "beside iterations, which tests nothing";
        return param_drop(&spec->tolerance.origin, "tolerance", reason, why) &&
               param_drop(&spec->absolute_tolerance.origin, "absolute_tolerance", reason, why) &&
               param_drop(&spec->max_iterations.origin, "max_iterations", reason, why);
    }
    if (spec->tolerance.origin != spec->absolute_tolerance.origin) {
        (spec->tolerance.origin == ABSENT ? &spec->tolerance : &spec->absolute_tolerance)->origin = DEFAULTED;
    }
    return param_drop(&spec->every.origin, "every", "without iterations, when every test is recorded", why);
}

static bool check_scale(const relax_spec *spec, failure *why)
{
    const double largest = LARGEST[spec->grid.precision.value];
    for (int axis = 0; axis < spec->grid.box.dimensions; axis++) {
        const double coupling = box_coupling(&spec->grid.box, spec->grid.box.shape, axis);
        const double conductance = coupling * typical_alpha(spec);
        if (fmax(coupling, conductance) > largest || fmin(coupling, conductance) < 1 / largest) {
            return fail(
                why, FAIL_INVALID, "size",
                "along %c, 1/h^2 is %.3g and alpha/h^2 is %.3g; both must be from %g to %g, so choose "
                "other units%s",
                "xyz"[axis], coupling, conductance, 1 / largest, largest,
                spec->grid.precision.value == GRID_FP32 ? " or fp64" : "");
        }
    }
    return true;
}

/* The eigenvalue, for h = 1, of a mode with this many half waves along so many cells. */
static double eigenvalue_of(double half_waves, int cells)
{
    const double sine = REPRODUCIBLE(sin)(M_PI / 2 * half_waves / cells);
    return 4 * sine * sine;
}

/* The share of the slowest error that a plain Jacobi sweep removes, were alpha and lambda uniform. */
static double jacobi_gap(const relax_spec *spec)
{
    const grid_box *const box = &spec->grid.box;
    const double absorption = -spec->fields[FIELD_LAMBDA].typical / typical_alpha(spec);
    double diagonal = absorption;
    double lowest = absorption;
    double lowest_varying = INFINITY;
    for (int axis = 0; axis < box->dimensions; axis++) {
        const wall_type *const walls = box->walls[axis];
        const double coupling = box_coupling(box, box->shape, axis);
        const int cells = box->shape.cells[axis];
        const int fixed_walls = (walls[0] == WALL_DIRICHLET) + (walls[1] == WALL_DIRICHLET);
        const bool sweeps_ignore_it = cells == 1 && spec->method.value == RELAX_SOR && fixed_walls == 0;
        diagonal += sweeps_ignore_it ? 0 : 2 * coupling;
        lowest += coupling * eigenvalue_of(fixed_walls / 2.0, cells);
        if (cells > 1) {
            lowest_varying =
                fmin(lowest_varying, coupling * eigenvalue_of(walls[0] == WALL_PERIODIC ? 2 : 1, cells));
        }
    }
    if (!box_has_dirichlet_wall(box)) {
        /* A singular problem's constant is no error, and one that is all but singular is not waited for. */
        lowest = absorption == 0 ? lowest_varying : fmax(lowest, lowest_varying * 1e-4);
    }
    return lowest < diagonal ? lowest / diagonal : 1;
}

static bool resolve_method(relax_spec *spec, failure *why)
{
    if (spec->method.value == RELAX_MULTIGRID) {
        spec->decay_iterations = MULTIGRID_DECAY_CYCLES;
        return param_drop(&spec->omega.origin, "omega", "to multigrid", why);
    }
    const double gap = jacobi_gap(spec);
    if (spec->omega.origin == ABSENT) {
        const double optimal = fmin(relax_optimal_omega(gap), MAX_OMEGA);
        spec->omega = (real_field){DEFAULTED, spec->method.value == RELAX_SOR ? optimal : 1};
    }
    const double omega = spec->omega.value;
    if (omega == 2) {
        return fail(why, FAIL_INVALID, "omega", "omega must be below 2, at which no error decays");
    }
    spec->decay_iterations = spec->method.value == RELAX_JACOBI
                                 ? 1 / (omega * gap)
                                 : fmax(1 / (2 - omega), (2 - omega) / (2 * omega * gap));
    return true;
}

bool relax_resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    relax_spec *const spec = job->own;
    if (!resolve_stopping(spec, why) || !resolve_grid(spec, inputs, why)) {
        return false;
    }
    for (int id = 0; id < RELAX_FIELDS; id++) {
        if (!grid_resolve_cell_field(&spec->grid, &spec->fields[id], inputs, why)) {
            return false;
        }
    }
    return check_scale(spec, why) && shapes_check_method(spec, why) && resolve_method(spec, why);
}
