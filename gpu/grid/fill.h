/* Filling an array of a grid from a formula or a file's values, a cell at a time, on either back end. */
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
    int64_t first; /* the places to do now, as shape_cell_at counts them */
    int64_t count;

    const double *values; /* on the device, one for each place from `first` */
    bool fortran_order;   /* of those places */

    const formula_node *nodes; /* on the device */
    int node_count;
    int stack_size;
    grid_box box;
    grid_pixels pixels; /* if the formula names `pixel` */
    grid_range range;
    uint64_t *first_bad; /* on the device: lowered to each place whose value is out of range */

    const uint8_t *regions; /* each cell's, or 0 */
    int region;
    int axis; /* of the faces */
} grid_fill;

/* Both queue their work on the stream. */
void grid_fill_on_cpu(device_stream *stream, const grid_fill *fill);
void grid_fill_on_cuda(device_stream *stream, const grid_fill *fill);

#ifdef __cplusplus
}
#endif
