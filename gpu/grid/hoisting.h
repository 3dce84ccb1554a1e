/*
 * Takes work out of the loop over a grid's cells. A part of a formula that names no variable becomes a
 * number. One that names a single coordinate, as each factor of sin(x) * sin(y) does, is read from a table.
 */
#pragma once

#include "protocol/formula/formula.h"
#include "protocol/grid/box.h"

enum {
    MAX_AXIS_TABLES = 16 /* each costs a launch; further parts stay in the loop */
};

typedef struct {
    formula part; /* which shares the nodes of the whole */
    int axis;
    int first_value; /* the tables lie one after another in a single array */
} axis_table;

typedef struct {
    /*
     * For the interpreter only, as its links are stale. A FORMULA_FIELD reads the table that begins at its
     * `index`, along the axis whose `offset` is 1. Free it with formula_free.
     */
    formula rest;
    axis_table tables[MAX_AXIS_TABLES];
    int table_count;
    int table_values; /* in all */
} hoisted_formula;

/* For the cells of this shape. A grid that is too small or thin to gain gets no tables. */
hoisted_formula hoist_invariants(const formula *whole, grid_shape shape);
