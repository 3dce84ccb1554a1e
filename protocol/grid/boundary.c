#include "protocol/grid/boundary.h"

static const char WALL_EXPECTED[] = "{\"dirichlet\": VALUE}, {\"neumann\": OUTWARD_DERIVATIVE}, {\"robin\": "
                                    "{\"h\": H, \"ambient\": VALUE}} or \"periodic\"";
static const char *const PERIODIC[] = {"periodic", NULL};

static const param ROBIN_PARAMS[] = {
    {PARAM(grid_robin, h), GRID_FIELD, .required = true, .summary = "the transfer coefficient, 0 or more"},
    {PARAM(grid_robin, ambient), GRID_FIELD, .summary = "the value beyond the film; else 0"},
    {0},
};

static const param CONDITION_PARAMS[] = {
    {PARAM(grid_condition, dirichlet), GRID_FIELD, .summary = "the value at the wall"},
    {PARAM(grid_condition, neumann), GRID_FIELD, .summary = "the outward derivative at the wall"},
    {PARAM(grid_condition, robin), .members = ROBIN_PARAMS, .ignores_case = true,
     .summary = "relax only: -alpha du/dn = h (u - ambient)"},
    {0},
};

static const param WALL_FORMS[] = {
    {PARAM(grid_wall, periodic), .choices = PERIODIC},
    {PARAM(grid_wall, condition), .members = CONDITION_PARAMS, .min = 1, .max = 1, .ignores_case = true,
     .expected = WALL_EXPECTED},
    {0},
};

#define WALL(name, index) \
    PARAM_NAMED(name, grid_boundary, walls[index]), .one_of = WALL_FORMS, .expected = WALL_EXPECTED

const param GRID_WALL_PARAMS[] = {
    {WALL("left", 0), .summary = "at the lowest x"},
    {WALL("right", 1), .summary = "at the highest x"},
    {WALL("bottom", 2), .summary = "at the lowest y"},
    {WALL("top", 3), .summary = "at the highest y"},
    {WALL("back", 4), .summary = "at the lowest z"},
    {WALL("front", 5), .summary = "at the highest z"},
    {WALL("all", OTHER_WALLS), .summary = "every wall that is not named"},
    {0},
};

static const char *name_of(int wall)
{
    return GRID_WALL_PARAMS[wall].key;
}

static wall_type type_of(const grid_wall *wall)
{
    if (wall->periodic.origin != ABSENT) {
        return WALL_PERIODIC;
    }
    const bool is_held =
        wall->condition.dirichlet.given.origin != ABSENT || wall->condition.robin.given.origin != ABSENT;
    return is_held ? WALL_DIRICHLET : WALL_NEUMANN;
}

/* A wall that the kind has reserved is not given, and so is Neumann 0 here. */
static int wall_at(const grid_boundary *boundary, int axis, int side)
{
    const int wall = 2 * axis + side;
    return boundary->walls[wall].given.origin != ABSENT || boundary->is_reserved[wall] ? wall : OTHER_WALLS;
}

const grid_field *grid_boundary_values(const grid_boundary *boundary, int axis, int side)
{
    const grid_condition *const condition = &boundary->walls[wall_at(boundary, axis, side)].condition;
    if (condition->robin.given.origin != ABSENT) {
        return &condition->robin.ambient;
    }
    return condition->dirichlet.given.origin != ABSENT ? &condition->dirichlet : &condition->neumann;
}

const grid_field *grid_boundary_film(const grid_boundary *boundary, int axis, int side)
{
    const grid_robin *const robin = &boundary->walls[wall_at(boundary, axis, side)].condition.robin;
    return robin->given.origin != ABSENT ? &robin->h : NULL;
}

bool grid_boundary_check(grid_boundary *boundary, grid_range range, failure *why)
{
    for (int wall = 0; wall <= OTHER_WALLS; wall++) {
        grid_condition *const condition = &boundary->walls[wall].condition;
        if (!grid_field_check(&condition->dirichlet, range, why) ||
            !grid_field_check(&condition->neumann, range, why) ||
            !grid_field_check(&condition->robin.h, (grid_range){.max = range.max}, why) ||
            !grid_field_check(&condition->robin.ambient, range, why)) {
            return false;
        }
    }
    return true;
}

static bool resolve_axis(grid_boundary *boundary, const job_inputs *inputs, grid_box *box, int axis,
                         failure *why)
{
    for (int side = 0; side < 2; side++) {
        grid_wall *const wall = &boundary->walls[wall_at(boundary, axis, side)];
        box->walls[axis][side] = type_of(wall);
        if (!grid_field_resolve(&wall->condition.dirichlet, inputs, box, axis, why) ||
            !grid_field_resolve(&wall->condition.neumann, inputs, box, axis, why) ||
            !grid_field_resolve(&wall->condition.robin.h, inputs, box, axis, why) ||
            !grid_field_resolve(&wall->condition.robin.ambient, inputs, box, axis, why)) {
            return false;
        }
    }
    const bool lower_is_periodic = box->walls[axis][0] == WALL_PERIODIC;
    return lower_is_periodic == (box->walls[axis][1] == WALL_PERIODIC) ||
           fail(why, FAIL_INVALID, "boundary", "%s is periodic, so %s must be too",
                name_of(2 * axis + !lower_is_periodic), name_of(2 * axis + lower_is_periodic));
}

bool grid_boundary_resolve(grid_boundary *boundary, const job_inputs *inputs, grid_box *box, failure *why)
{
    for (int wall = 2 * box->dimensions; wall < OTHER_WALLS; wall++) {
        if (boundary->walls[wall].given.origin != ABSENT) {
            return fail(why, FAIL_INVALID, "boundary",
                        "a 2-D box has no %s wall; its walls are left, right, bottom and top", name_of(wall));
        }
    }
    for (int axis = 0; axis < box->dimensions; axis++) {
        if (!resolve_axis(boundary, inputs, box, axis, why)) {
            return false;
        }
    }
    return true;
}
