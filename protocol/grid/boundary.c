#include "protocol/grid/boundary.h"

#include <stdio.h>
#include <strings.h>

static const char *const WALL_NAMES[] = {"left", "right", "bottom", "top", "back", "front", "all", NULL};
static const char *const TYPE_NAMES[] = {
    [WALL_NEUMANN] = "neumann", [WALL_DIRICHLET] = "dirichlet", [WALL_PERIODIC] = "periodic", NULL};

static int index_among(const char *const *names, const char *name)
{
    for (int i = 0; name != NULL && names[i] != NULL; i++) {
        if (strcasecmp(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

static bool read_wall(relax_wall *wall, const char *name, json_t *value, field_range range, failure *why)
{
    char key[sizeof wall->data.key];
    wall->is_given = true;
    if (index_among(TYPE_NAMES, json_string_value(value)) == WALL_PERIODIC) {
        wall->type = WALL_PERIODIC;
        return true;
    }
    void *const only = json_object_size(value) == 1 ? json_object_iter(value) : NULL;
    const int type = index_among(TYPE_NAMES, json_object_iter_key(only));
    if (type != WALL_DIRICHLET && type != WALL_NEUMANN) {
        snprintf(key, sizeof key, "boundary.%s", name);
        param_refuse(key, value, "{\"dirichlet\": VALUE}, {\"neumann\": OUTWARD_DERIVATIVE} or \"periodic\"",
                     why);
        return blame_outermost(why);
    }
    wall->type = (wall_type)type;
    snprintf(key, sizeof key, "boundary.%s.%s", name, TYPE_NAMES[type]);
    return field_read(&wall->data, key, json_object_iter_value(only), range, why);
}

bool boundary_read(relax_boundary *boundary, json_t *value, field_range range, failure *why)
{
    if (value != NULL && !json_is_object(value)) {
        return param_refuse("boundary", value, "an object by wall, such as {\"all\": \"periodic\"}", why);
    }
    const char *name = NULL;
    json_t *condition = NULL;
    json_object_foreach (value, name, condition) {
        const int wall = index_among(WALL_NAMES, name);
        if (wall < 0) {
            return fail(why, FAIL_INVALID, "boundary", "boundary has no wall \"%.60s\"; name %s", name,
                        phrase_of_choices(WALL_NAMES).text);
        }
        if (boundary->walls[wall].is_given) {
            return fail(why, FAIL_INVALID, "boundary", "boundary names %s twice", WALL_NAMES[wall]);
        }
        if (!json_is_null(condition) &&
            !read_wall(&boundary->walls[wall], WALL_NAMES[wall], condition, range, why)) {
            return false;
        }
    }
    return true;
}

int boundary_wall(const relax_boundary *boundary, int axis, int side)
{
    return boundary->walls[2 * axis + side].is_given ? 2 * axis + side : OTHER_WALLS;
}

static bool resolve_axis(relax_boundary *boundary, const job_inputs *inputs, relax_box *box, int axis,
                         failure *why)
{
    for (int side = 0; side < 2; side++) {
        relax_wall *const wall = &boundary->walls[boundary_wall(boundary, axis, side)];
        box->walls[axis][side] = wall->type;
        if (!field_resolve(&wall->data, inputs, box, axis, why)) {
            return false;
        }
    }
    const bool lower_is_periodic = box->walls[axis][0] == WALL_PERIODIC;
    return lower_is_periodic == (box->walls[axis][1] == WALL_PERIODIC) ||
           fail(why, FAIL_INVALID, "boundary", "%s is periodic, so %s must be too",
                WALL_NAMES[2 * axis + !lower_is_periodic], WALL_NAMES[2 * axis + lower_is_periodic]);
}

bool boundary_resolve(relax_boundary *boundary, const job_inputs *inputs, relax_box *box, failure *why)
{
    for (int wall = 2 * box->dimensions; wall < OTHER_WALLS; wall++) {
        if (boundary->walls[wall].is_given) {
            return fail(why, FAIL_INVALID, "boundary",
                        "a 2-D box has no %s wall; its walls are left, right, bottom and top",
                        WALL_NAMES[wall]);
        }
    }
    for (int axis = 0; axis < box->dimensions; axis++) {
        if (!resolve_axis(boundary, inputs, box, axis, why)) {
            return false;
        }
    }
    return true;
}
