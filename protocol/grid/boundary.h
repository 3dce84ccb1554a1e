/* The key `boundary`: a condition for each wall of the box. */
#pragma once

#include "protocol/grid/field.h"

enum {
    OTHER_WALLS = 2 * AXES /* "all" follows left, right, bottom, top, back and front */
};

/* -alpha du/dn = h (u - ambient). The box counts it as a Dirichlet wall, behind a film. */
typedef struct {
    json_field given;
    grid_field h;
    grid_field ambient;
} grid_robin;

/* Has exactly one of its keys. */
typedef struct {
    json_field given;
    grid_field dirichlet;
    grid_field neumann;
    grid_robin robin;
} grid_condition;

typedef struct {
    json_field given;
    choice_field periodic;
    grid_condition condition;
} grid_wall;

typedef struct {
    json_field given;
    grid_wall walls[OTHER_WALLS + 1];
    bool is_reserved[OTHER_WALLS]; /* by the kind before resolving: `all` passes the wall by */
} grid_boundary;

/* For the row of a grid_boundary. That row, or one around it, names the variables. */
#define GRID_BOUNDARY                                  \
    .members = GRID_WALL_PARAMS, .ignores_case = true, \
    .expected = "an object by wall, such as {\"all\": \"periodic\"}"

extern const param GRID_WALL_PARAMS[];

/* As grid_field_check, for the values at every wall. */
bool grid_boundary_check(grid_boundary *boundary, grid_range range, failure *why);

/* Checks it against the box, and sets the types of the box's walls. */
bool grid_boundary_resolve(grid_boundary *boundary, const job_inputs *inputs, grid_box *box, failure *why);

/* The value, derivative or ambient value at the lower (0) or upper (1) wall across an axis. An absent field
 * stands for 0. */
const grid_field *grid_boundary_values(const grid_boundary *boundary, int axis, int side);

/* A Robin wall's h; else NULL. */
const grid_field *grid_boundary_film(const grid_boundary *boundary, int axis, int side);
