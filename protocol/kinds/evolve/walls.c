#include "protocol/kinds/evolve/walls.h"

#include "protocol/kinds/evolve/formulas.h"

bool evolve_check_boundary(const evolve_spec *spec, grid_boundary *boundary, grid_range range, failure *why)
{
    for (int wall = 0; wall <= OTHER_WALLS; wall++) {
        const grid_condition *const condition = &boundary->walls[wall].condition;
        if (condition->robin.given.origin != ABSENT) {
            const char *const key = condition->robin.given.key;
            fail(why, FAIL_UNSUPPORTED, key, "%s: evolve has no Robin walls; give dirichlet or neumann", key);
            return blame_outermost(why);
        }
        if (!evolve_check_without_fields(spec, &condition->dirichlet.formula, why) ||
            !evolve_check_without_fields(spec, &condition->neumann.formula, why)) {
            return false;
        }
    }
    return grid_boundary_check(boundary, range, why);
}

/* The field's own condition at a wall, or NULL. Its `all` passes by the walls that the job makes periodic. */
static grid_wall *own_wall(evolve_field *field, const grid_box *box, int wall)
{
    grid_wall *const named = &field->boundary.walls[wall];
    grid_wall *const others = &field->boundary.walls[OTHER_WALLS];
    if (named->given.origin != ABSENT) {
        return named;
    }
    bool has_closed_axis = false;
    for (int axis = 0; axis < box->dimensions; axis++) {
        has_closed_axis |= box->walls[axis][0] != WALL_PERIODIC;
    }
    const bool is_passed_by = has_closed_axis && box->walls[wall / 2][wall % 2] == WALL_PERIODIC;
    return others->given.origin != ABSENT && !is_passed_by ? others : NULL;
}

static bool resolve_wall(evolve_spec *spec, evolve_field *field, const job_inputs *inputs, int wall,
                         failure *why)
{
    const grid_box *const box = &spec->grid.box;
    const int axis = wall / 2;
    evolve_field_wall *const resolved = &field->walls[axis][wall % 2];
    *resolved = (evolve_field_wall){box->walls[axis][wall % 2],
                                    grid_boundary_values(&spec->boundary, axis, wall % 2)};
    grid_wall *const own = own_wall(field, box, wall);
    if (own == NULL) {
        return true;
    }
    const bool is_periodic = resolved->type == WALL_PERIODIC;
    if (is_periodic != (own->periodic.origin != ABSENT)) {
        return fail(why, FAIL_INVALID, "fields",
                    "%s: the job's %s wall is %speriodic, and every field must be as the job is in that",
                    own->given.key, GRID_WALL_PARAMS[wall].key, is_periodic ? "" : "not ");
    }
    if (is_periodic) {
        return true;
    }
    const bool is_held = own->condition.dirichlet.given.origin != ABSENT;
    grid_field *const values = is_held ? &own->condition.dirichlet : &own->condition.neumann;
    *resolved = (evolve_field_wall){is_held ? WALL_DIRICHLET : WALL_NEUMANN, values};
    return grid_field_resolve(values, inputs, box, axis, why);
}

bool evolve_resolve_walls(evolve_spec *spec, const job_inputs *inputs, failure *why)
{
    bool is_resolved = grid_boundary_resolve(&spec->boundary, inputs, &spec->grid.box, why);
    for (int index = 0; index < spec->field_count && is_resolved; index++) {
        evolve_field *const field = evolve_field_at(spec, index);
        for (int wall = 0; wall < OTHER_WALLS && is_resolved; wall++) {
            const json_field *const named = &field->boundary.walls[wall].given;
            if (wall < 2 * spec->grid.box.dimensions) {
                is_resolved = resolve_wall(spec, field, inputs, wall, why);
            } else if (named->origin != ABSENT) {
                is_resolved = fail(why, FAIL_INVALID, "fields", "%s: a 2-D box has no such wall", named->key);
            }
        }
    }
    return is_resolved;
}
