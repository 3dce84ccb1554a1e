#pragma once

#include "protocol/formats/vti.h"
#include "protocol/grid/box.h"

/* The cells of a box as VTK image data, with these arrays. */
static inline vti_image vti_image_of_box(const grid_box *box, const vti_array *arrays, int array_count)
{
    vti_image image = {.dimensions = box->dimensions, .arrays = arrays, .array_count = array_count};
    for (int axis = 0; axis < AXES; axis++) {
        image.cells[axis] = box->shape.cells[axis];
        image.origin[axis] = box->origin[axis];
        image.spacing[axis] = box_spacing(box, axis);
    }
    return image;
}
