/* The keys that every kind on a grid has: where the cells are, and how fields are held and reported. */
#pragma once

#include "protocol/grid/boundary.h"

enum {
    GRID_FP32,
    GRID_FP64
};

enum {
    GRID_LINEAR,
    GRID_NEAREST
};

typedef struct {
    list_field cells;  /* of integer_field */
    list_field size;   /* of real_field */
    list_field origin; /* of real_field */
    choice_field precision;
    list_field probes; /* of lists of real_field */
    choice_field interpolation;
    integer_field image_size;

    /* Set by grid_resolve. */
    grid_box box;           /* but for its walls, which grid_boundary_resolve sets */
    double (*points)[AXES]; /* of the probes, in cells from the box's lowest corner */
    int point_count;
    json_t *cell_list; /* what `cells` is recorded as */
} grid_spec;

/* Both groups fill one grid_spec. They are apart so that a kind can list its own keys between them. */
extern const param GRID_BOX_PARAMS[];    /* cells, size, origin */
extern const param GRID_OUTPUT_PARAMS[]; /* precision, probes, interpolation, image_size */

/* Where `cells` is absent, the kind first sets the box's dimensions and shape from one of its files. */
bool grid_resolve(grid_spec *grid, failure *why);
void grid_release(grid_spec *grid);

size_t grid_value_bytes(const grid_spec *grid);
double grid_picture_bytes(const grid_spec *grid);
