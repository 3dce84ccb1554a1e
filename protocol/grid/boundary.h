/* The `boundary` of a spec. */
#pragma once

#include "protocol/grid/field.h"

enum {
    OTHER_WALLS = 2 * AXES /* "all" follows left, right, bottom, top, back and front */
};

typedef struct {
    bool is_given;
    wall_type type;
    relax_field data; /* absent stands for 0 */
} relax_wall;

typedef struct {
    relax_wall walls[OTHER_WALLS + 1];
} relax_boundary;

/* `value` may be NULL. */
bool boundary_read(relax_boundary *boundary, json_t *value, field_range range, failure *why);

/* Checks it against the box, and sets the types of the box's walls. */
bool boundary_resolve(relax_boundary *boundary, const job_inputs *inputs, relax_box *box, failure *why);

/* The index of what holds for the lower (0) or upper (1) wall across an axis. */
int boundary_wall(const relax_boundary *boundary, int axis, int side);
