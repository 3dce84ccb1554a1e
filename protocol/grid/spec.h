/* The keys that every kind on a grid has: where the cells are, and how fields are held and reported. */
#pragma once

#include "protocol/formats/image_layout.h"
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
    file_field image;
    choice_field precision;
    list_field probes; /* of lists of real_field */
    choice_field interpolation;
    integer_field image_size;

    /* Set by grid_resolve. */
    image_layout image_layout;
    grid_box box;           /* but for its walls, which grid_boundary_resolve sets */
    double (*points)[AXES]; /* of the probes, in cells from the box's lowest corner */
    int point_count;
    json_t *cell_list; /* what `cells` is recorded as */
} grid_spec;

/* Both groups fill one grid_spec. They are apart so that a kind can list its own keys between them. */
extern const param GRID_BOX_PARAMS[];    /* cells, size, origin, image */
extern const param GRID_OUTPUT_PARAMS[]; /* precision, probes, interpolation, image_size */

/* Without `cells` or `image`, the kind first sets the box's dimensions and shape from one of its files. */
bool grid_resolve(grid_spec *grid, const job_inputs *inputs, failure *why);

/* As grid_field_resolve, for a field of the cells, whose formula may name `pixel` if there is an image. */
bool grid_resolve_cell_field(const grid_spec *grid, grid_field *field, const job_inputs *inputs,
                             failure *why);

/* Decodes the whole image, if there is one. */
bool grid_check_image(const grid_spec *grid, const job_inputs *inputs, failure *why);

void grid_release(grid_spec *grid);

size_t grid_value_bytes(const grid_spec *grid);
double grid_picture_bytes(const grid_spec *grid);
