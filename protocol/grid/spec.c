#include "protocol/grid/spec.h"

#include "protocol/base/memory.h"
#include "protocol/formats/image.h"
#include "protocol/formats/picture.h"

#include <float.h>
#include <stdlib.h>

#define MAX_LENGTH 1e30 /* and coordinate */
#define BY_AXIS(lowest)    \
    .min = 2, .max = AXES, \
    ITEMS(real_field, .takes_formula = true, .min = (lowest), .max = MAX_LENGTH, .max_is_capacity = true)

enum {
    MAX_PROBES = 100000
};

static const double MAX_CELLS = 0x1p40;

static const char *const PRECISIONS[] = {[GRID_FP32] = "fp32", [GRID_FP64] = "fp64", NULL};
static const char *const INTERPOLATIONS[] = {[GRID_LINEAR] = "linear", [GRID_NEAREST] = "nearest", NULL};

const param GRID_BOX_PARAMS[] = {
    {PARAM(grid_spec, cells), .min = 2, .max = AXES, .takes_single = true,
     ITEMS(integer_field, .min = 1, .max = GRID_MAX_SIDE, .max_is_capacity = true),
     .expected = "[nx, ny], [nx, ny, nz], or one number for a square",
     .summary = "[nx, ny] or [nx, ny, nz], or n for [n, n]; else the shape of a field that is an array"},
    {PARAM(grid_spec, size), BY_AXIS(1e-30), .takes_single = true, .default_json = "1",
     .summary = "the box's lengths as a list, or its length in x alone, for square cells"},
    {PARAM(grid_spec, origin), BY_AXIS(-MAX_LENGTH), .takes_single = true, .default_json = "0",
     .summary = "its lowest corner: a list, or one value for every axis"},
    {PARAM(grid_spec, image), .is_binary = true,
     .summary = "a TIFF, PNG or .npy, which gives the cells; formulas see its values as pixel"},
    {0},
};

const param GRID_OUTPUT_PARAMS[] = {
    {PARAM(grid_spec, precision), .choices = PRECISIONS, .default_json = "\"fp64\"",
     .summary = "of the fields"},
    {PARAM(grid_spec, probes), .max = MAX_PROBES, .max_is_capacity = true,
     ITEMS(list_field, BY_AXIS(-MAX_LENGTH),
           .expected = "a point; probes are each a list such as [0.5, 0.25]"),
     .expected = "a list of points, such as [[0.5, 0.25]]",
     .summary = "points [[x, y], ...] at which to report the solution"},
    {PARAM(grid_spec, interpolation), .choices = INTERPOLATIONS, .default_json = "\"linear\"",
     .summary = "at the probes"},
    {PARAM(grid_spec, image_size), .min = 1, .max = 16384, .max_is_capacity = true,
     .summary = "pixels along the picture's longer side; else the grid's, from 512 to 2048"},
    {0},
};

static void shape_from_cells(const list_field *given, grid_box *box)
{
    const integer_field *const sides = given->items;
    int cells[AXES] = {1, 1, 1};
    box->dimensions = given->is_single ? 2 : (int)given->count;
    for (int axis = 0; axis < box->dimensions; axis++) {
        cells[axis] = (int)sides[given->is_single ? 0 : axis].value;
    }
    box->shape = shape_of(cells[0], cells[1], cells[2]);
}

static bool resolve_cells(grid_spec *grid, failure *why)
{
    if (grid->cells.origin != ABSENT) {
        shape_from_cells(&grid->cells, &grid->box);
    } else if (grid->box.dimensions != 0) {
        grid->cells.origin = DEFAULTED;
    } else {
        return fail(why, FAIL_INVALID, "cells",
                    "the grid needs cells, such as [256, 256], an image, or a field that is an array");
    }
    double count = 1;
    grid->cells.json = grid->cell_list = json_array();
    for (int axis = 0; axis < grid->box.dimensions; axis++) {
        count *= grid->box.shape.cells[axis];
        json_array_append_new(grid->cell_list, json_integer(grid->box.shape.cells[axis]));
    }
    return count <= MAX_CELLS ||
           fail(why, FAIL_TOO_LARGE, "cells", "the grid has %.3g cells; the most is 2^40", count);
}

/* From a list with a value for each axis, or one value for all. */
static bool copy_by_axis(const char *key, const list_field *given, int dimensions, double *values,
                         failure *why)
{
    if (!given->is_single && given->count != (size_t)dimensions) {
        return param_refuse(key, given->json,
                            dimensions == 2 ? "given for x and y, as the box is 2-D"
                                            : "given for x, y and z, as the box is 3-D",
                            why);
    }
    const real_field *const items = given->items;
    for (int axis = 0; axis < dimensions; axis++) {
        values[axis] = items[given->is_single ? 0 : axis].value;
    }
    return true;
}

static bool resolve_extent(grid_spec *grid, failure *why)
{
    grid_box *const box = &grid->box;
    box->size[2] = 1;
    if (!copy_by_axis("size", &grid->size, box->dimensions, box->size, why) ||
        !copy_by_axis("origin", &grid->origin, box->dimensions, box->origin, why)) {
        return false;
    }
    for (int axis = 1; axis < box->dimensions && grid->size.is_single; axis++) {
        box->size[axis] *= (double)box->shape.cells[axis] / box->shape.cells[0];
    }
    return true;
}

static bool locate_probe(const grid_box *box, const list_field *given, size_t index, double point[AXES],
                         failure *why)
{
    double position[AXES] = {0};
    if (!copy_by_axis("probes", given, box->dimensions, position, why)) {
        return false;
    }
    point[2] = 0.5;
    for (int axis = 0; axis < box->dimensions; axis++) {
        const double lower = box->origin[axis];
        const double upper = lower + box->size[axis];
        const double cells = box->shape.cells[axis];

        /* 0.7 + 0.1 is below 0.8, and yet a probe at 0.8 is on that wall, or on that face. */
        const double rounding = 4 * DBL_EPSILON * fmax(fabs(lower), fabs(upper));
        if (position[axis] < lower - rounding || position[axis] > upper + rounding) {
            return fail(why, FAIL_INVALID, "probes",
                        "probes[%zu] is outside the box: its %c is %.15g, not from %.15g to %.15g", index,
                        "xyz"[axis], position[axis], lower, upper);
        }
        const double in_cells = (position[axis] - lower) / box->size[axis] * cells;
        const bool is_on_face = fabs(in_cells - round(in_cells)) <= rounding / box->size[axis] * cells;
        point[axis] = fmin(fmax(is_on_face ? round(in_cells) : in_cells, 0), cells);
    }
    return true;
}

static bool resolve_probes(grid_spec *grid, failure *why)
{
    if (grid->probes.origin == ABSENT) {
        return param_drop(&grid->interpolation.origin, "interpolation", "without probes", why);
    }
    const list_field *const probes = grid->probes.items;
    grid->points = must_allocate(grid->probes.count * sizeof *grid->points);
    grid->point_count = (int)grid->probes.count;
    for (size_t i = 0; i < grid->probes.count; i++) {
        if (!locate_probe(&grid->box, &probes[i], i, grid->points[i], why)) {
            return false;
        }
    }
    return true;
}

static bool describe_image(grid_spec *grid, const job_inputs *inputs, failure *why)
{
    if (grid->image.origin == ABSENT) {
        return true;
    }
    const source_location location = job_input(inputs, &grid->image);
    const int *const cells = grid->image_layout.cells;
    if (!image_describe(&location, &grid->image_layout, why)) {
        return blame(why, "image");
    }
    grid->box.dimensions = grid->image_layout.dimensions;
    grid->box.shape = shape_of(cells[0], cells[1], cells[2]);
    return grid->cells.origin != ABSENT || grid_check_gives_shape(&grid->image, &grid->box, 1, why);
}

/* One slice serves for a box that is one cell deep. */
static bool check_cells_match_image(const grid_spec *grid, failure *why)
{
    const int *const cells = grid->image_layout.cells;
    if (grid->image.origin == ABSENT ||
        memcmp(cells, grid->box.shape.cells, sizeof grid->box.shape.cells) == 0) {
        return true;
    }
    return fail(why, FAIL_INVALID, "cells",
                "the image has %d x %d x %d pixels along x, y and z; leave cells out, or give those",
                cells[0], cells[1], cells[2]);
}

bool grid_resolve_cell_field(const grid_spec *grid, grid_field *field, const job_inputs *inputs, failure *why)
{
    if (grid_field_names_pixel(field) && grid->image.origin == ABSENT) {
        fail(why, FAIL_INVALID, field->given.key, "%s names pixel, but the spec has no image",
             field->given.key);
        return blame_outermost(why);
    }
    return grid_field_resolve(field, inputs, &grid->box, NO_AXIS, why);
}

bool grid_check_image(const grid_spec *grid, const job_inputs *inputs, failure *why)
{
    if (grid->image.origin == ABSENT) {
        return true;
    }
    const source_location location = job_input(inputs, &grid->image);
    return image_check(&location, why) || blame(why, "image");
}

bool grid_resolve(grid_spec *grid, const job_inputs *inputs, failure *why)
{
    if (!describe_image(grid, inputs, why) || !resolve_cells(grid, why) ||
        !check_cells_match_image(grid, why) || !resolve_extent(grid, why) || !resolve_probes(grid, why)) {
        return false;
    }
    param_default(&grid->image_size, picture_usual_side(grid->box.shape.cells[0], grid->box.shape.cells[1]));
    return true;
}

void grid_release(grid_spec *grid)
{
    json_decref(grid->cell_list);
    free(grid->points);
}

size_t grid_value_bytes(const grid_spec *grid)
{
    return grid->precision.value == GRID_FP32 ? sizeof(float) : sizeof(double);
}

double grid_picture_bytes(const grid_spec *grid)
{
    const int *const cells = grid->box.shape.cells;
    const picture_size size = picture_size_of(cells[0], cells[1], grid->image_size.value);
    return (double)(size.width * size.height);
}
