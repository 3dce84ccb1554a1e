#include "protocol/grid/boundary.h"

static const char WALL_EXPECTED[] =
    "{\"dirichlet\": VALUE}, {\"neumann\": OUTWARD_DERIVATIVE} or \"periodic\"";
static const char *const PERIODIC[] = {"periodic", NULL};

static const param CONDITION_PARAMS[] = {
    {PARAM(grid_condition, dirichlet), GRID_FIELD, .summary = "the value at the wall"},
    {PARAM(grid_condition, neumann), GRID_FIELD, .summary = "the outward derivative at the wall"},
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
    return wall->condition.dirichlet.given.origin != ABSENT ? WALL_DIRICHLET : WALL_NEUMANN;
}

static int wall_at(const grid_boundary *boundary, int axis, int side)
{
    return boundary->walls[2 * axis + side].given.origin != ABSENT ? 2 * axis + side : OTHER_WALLS;
}

const grid_field *grid_boundary_values(const grid_boundary *boundary, int axis, int side)
{
    const grid_wall *const wall = &boundary->walls[wall_at(boundary, axis, side)];
    return type_of(wall) == WALL_DIRICHLET ? &wall->condition.dirichlet : &wall->condition.neumann;
}

bool grid_boundary_check(grid_boundary *boundary, grid_range range, failure *why)
{
    for (int wall = 0; wall <= OTHER_WALLS; wall++) {
        grid_condition *const condition = &boundary->walls[wall].condition;
        if (!grid_field_check(&condition->dirichlet, range, why) ||
            !grid_field_check(&condition->neumann, range, why)) {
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
            !grid_field_resolve(&wall->condition.neumann, inputs, box, axis, why)) {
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
