/* Filling an array of a grid from a formula or a file's values, on either back end. */
#pragma once

#include "gpu/device/device.h"
#include "protocol/formats/image_layout.h"
#include "protocol/formula/interpreter.h"
#include "protocol/grid/box.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Floats or doubles on the device: for the cells, for the faces across an axis, or for one wall. */
typedef struct {
    void *values;
    bool is_single;
    grid_shape shape;
    double offset[AXES]; /* of the first value's place from the box's corner, in cells */
} grid_array;

/* An image's samples on the device, as its file holds them. */
typedef struct {
    void *samples;
    image_layout layout;
} grid_pixels;

enum {
    FILL_GROUP_CELLS = 4 /* neighbours along x, for which a formula is evaluated together */
};

#define NO_BAD_PLACE UINT64_MAX

typedef enum {
    FILL_FORMULA,
    FILL_VALUES,

    /*
     * The formula is not 0 within a region. The array is of faces, and each one between a cell of that region
     * and a cell of none is divided by twice the share of the way from the second's centre to the surface.
     */
    FILL_SURFACE
} fill_source;

typedef struct {
    fill_source source;
    grid_array to;

    /* The items to do now, as shape_cell_at counts them: groups for FILL_FORMULA, and else places. */
    int64_t first;
    int64_t count;

    const double *values; /* on the device, one for each place from `first` */
    bool fortran_order;   /* of those places */

    const formula_node *nodes; /* on the device */
    int node_count;
    int stack_size;
    const double *tables; /* on the device, if the formula is a hoisted one */
    grid_box box;
    double spacing[AXES];
    grid_pixels pixels; /* if the formula names `pixel` */
    grid_range range;
    uint64_t *first_bad; /* on the device, or NULL: lowered to each place whose value is out of range */

    const uint8_t *regions; /* each cell's, or 0 */
    int region;
    int axis; /* of the faces */
} grid_fill;

PORTABLE grid_shape fill_groups_of(grid_shape shape)
{
    return shape_of((shape.cells[0] + FILL_GROUP_CELLS - 1) / FILL_GROUP_CELLS, shape.cells[1],
                    shape.cells[2]);
}

/* How many cells an item has at most, and so how many values the interpreter holds for each of its own. */
PORTABLE int fill_item_cells(fill_source from)
{
    return from == FILL_FORMULA ? FILL_GROUP_CELLS : 1;
}

/* Both queue their work on the stream. */
void grid_fill_on_cpu(device_stream *stream, const grid_fill *fill);
void grid_fill_on_cuda(device_stream *stream, const grid_fill *fill);

#ifdef __cplusplus
}
#endif
