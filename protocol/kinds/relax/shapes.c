#include "protocol/kinds/relax/shapes.h"

#include "protocol/kinds/relax/traits.h"

#include <strings.h>

static bool check_region(relax_spec *spec, size_t index, grid_range range, failure *why)
{
    relax_region *const region = (relax_region *)spec->fixed.items + index;
    for (int wall = 0; wall <= OTHER_WALLS; wall++) {
        if (strcasecmp(spec->fixed.names[index], GRID_WALL_PARAMS[wall].key) == 0) {
            return fail(why, FAIL_INVALID, "fixed",
                        "a region cannot be called %s, as flux has that name for a wall",
                        GRID_WALL_PARAMS[wall].key);
        }
    }
    if (!range_holds(range, region->value.value)) {
        return fail(why, FAIL_INVALID, "fixed", "%s.value is %g; it must be from %g to %g", region->given.key,
                    region->value.value, range.min, range.max);
    }
    return grid_field_check(&region->where, range, why);
}

static bool check_walls_for_through(const relax_spec *spec, failure *why)
{
    if (spec->boundary.given.origin != GIVEN) {
        return true;
    }
    for (int wall = 0; wall <= OTHER_WALLS; wall++) {
        const grid_wall *const given = &spec->boundary.walls[wall];
        const bool is_an_end = wall / 2 == spec->through.value;
        if (given->given.origin != ABSENT && (is_an_end || given->periodic.origin == ABSENT)) {
            return fail(why, FAIL_INVALID, "boundary",
                        "%s does not apply beside through, which holds two walls at 1 and 0; the others are "
                        "closed, or may be periodic",
                        given->given.key);
        }
    }
    return true;
}

static bool check_through(relax_spec *spec, grid_range range, failure *why)
{
    static const char REASON[] = "beside through, which sets the whole problem but for alpha";
    if (!check_walls_for_through(spec, why)) {
        return false;
    }
    origin *const boundary = &spec->boundary.given.origin;
    *boundary = *boundary == GIVEN ? GIVEN : ABSENT;
    spec->inlet = (grid_field){.formula = {.origin = DEFAULTED, .program = formula_of_number(1)}};
    return grid_field_check(&spec->inlet, range, why) &&
           param_drop(&spec->fields[FIELD_RHS].given.origin, "rhs", REASON, why) &&
           param_drop(&spec->fields[FIELD_LAMBDA].given.origin, "lambda", REASON, why) &&
           param_drop(&spec->fixed.origin, "fixed", REASON, why) &&
           param_drop(&spec->geometry.origin, "geometry", REASON, why);
}

bool shapes_check(relax_spec *spec, grid_range range, failure *why)
{
    for (size_t index = 0; index < spec->fixed.count; index++) {
        if (!check_region(spec, index, range, why)) {
            return false;
        }
    }
    return spec->through.origin == ABSENT || check_through(spec, range, why);
}

static bool resolve_geometry(relax_spec *spec, failure *why)
{
    const grid_box *const box = &spec->grid.box;
    const int bottom = 2;
    if (box->dimensions != 2) {
        return fail(why, FAIL_INVALID, "geometry", "an axisymmetric box is 2-D, with y as the radius");
    }
    if (box->origin[1] < 0) {
        return fail(why, FAIL_INVALID, "origin",
                    "y is the radius of an axisymmetric box, so it starts at 0 or more, not %g",
                    box->origin[1]);
    }
    spec->boundary.is_reserved[bottom] = relax_wall_is_axis(spec, 1, 0);
    if (spec->boundary.is_reserved[bottom] && spec->boundary.walls[bottom].given.origin != ABSENT) {
        return fail(why, FAIL_INVALID, "boundary",
                    "the bottom wall is the axis, at y = 0, and takes no condition");
    }
    const int top = spec->boundary.walls[bottom + 1].given.origin != ABSENT ? bottom + 1 : OTHER_WALLS;
    return spec->boundary.walls[top].periodic.origin == ABSENT ||
           fail(why, FAIL_INVALID, "boundary",
                "y is the radius of an axisymmetric box, and cannot be periodic");
}

static bool resolve_through(relax_spec *spec, const job_inputs *inputs, failure *why)
{
    grid_box *const box = &spec->grid.box;
    const int axis = spec->through.value;
    if (axis >= box->dimensions) {
        return fail(why, FAIL_INVALID, "through", "a 2-D box has no z; through must be x or y");
    }
    for (int side = 0; side < 2; side++) {
        spec->boundary.is_reserved[2 * axis + side] = true;
    }
    const bool is_resolved = grid_boundary_resolve(&spec->boundary, inputs, box, why);
    box->walls[axis][0] = box->walls[axis][1] = WALL_DIRICHLET;
    return is_resolved;
}

static bool resolve_region(relax_spec *spec, size_t index, const job_inputs *inputs, failure *why)
{
    grid_field *const where = &((relax_region *)spec->fixed.items + index)->where;
    if (!grid_resolve_cell_field(&spec->grid, where, inputs, why)) {
        return false;
    }
    const bool is_empty = where->form == FIELD_ARRAY ? !where->has_other : grid_field_is_zero(where);
    return !is_empty || relax_refuse_empty_region(spec, index, why);
}

bool shapes_resolve(relax_spec *spec, const job_inputs *inputs, failure *why)
{
    if (spec->through.origin != ABSENT) {
        return resolve_through(spec, inputs, why);
    }
    if ((relax_is_axisymmetric(spec) && !resolve_geometry(spec, why)) ||
        !grid_boundary_resolve(&spec->boundary, inputs, &spec->grid.box, why)) {
        return false;
    }
    for (size_t index = 0; index < spec->fixed.count; index++) {
        if (!resolve_region(spec, index, inputs, why)) {
            return false;
        }
    }
    return true;
}

bool shapes_check_method(const relax_spec *spec, failure *why)
{
    const grid_field *const alpha = &spec->fields[FIELD_ALPHA];
    if (spec->method.value == RELAX_MULTIGRID) {
        return true;
    }
    if (spec->fixed.count > 0) {
        return relax_refuse_for_sweeps(spec, "fixed", "fixed regions", why);
    }
    if (relax_has_robin_wall(spec)) {
        return relax_refuse_for_sweeps(spec, "boundary", "Robin walls", why);
    }
    if (relax_is_axisymmetric(spec)) {
        return relax_refuse_for_sweeps(spec, "geometry", "an axisymmetric box", why);
    }
    const bool has_zero = alpha->has_zero || (grid_field_is_uniform(alpha) && alpha->typical == 0);
    return !has_zero || relax_refuse_for_sweeps(spec, "alpha", "an alpha of 0", why);
}
