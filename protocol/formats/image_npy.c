#include "protocol/formats/image_npy.h"

#include "protocol/formats/npy.h"
#include "protocol/formats/pixel_format.h"

enum {
    BLOCK_VALUES = 4096
};

/* Whether the file's values are samples as they stand. Any others are read as doubles. */
static bool holds_samples(const npy_reader *array)
{
    return array->is_native && (array->is_real ? array->width >= 4 : array->width <= 4);
}

static image_sample_type sample_type_of(const npy_reader *array)
{
    const pixel_number integer = array->kind == 'i' ? PIXEL_SIGNED : PIXEL_UNSIGNED;
    const pixel_format format = {array->is_real ? PIXEL_REAL : integer, 8 * (int)array->width, 1, false};
    return holds_samples(array) ? pixel_sample_type(&format) : IMAGE_FLOAT64;
}

static bool find_layout(const npy_reader *array, image_layout *layout, failure *why)
{
    const int dimensions = array->dimensions;
    if (dimensions != 2 && dimensions != 3) {
        return fail(why, FAIL_INVALID, NULL, "the array is %d-D; an image must be 2-D or 3-D", dimensions);
    }
    layout->dimensions = dimensions;
    layout->type = sample_type_of(array);
    layout->fortran_order = array->fortran_order;
    return image_set_cells(layout, array->shape[dimensions - 1], array->shape[dimensions - 2],
                           dimensions == 3 ? array->shape[0] : 1, why) &&
           npy_check_length(array, why);
}

bool image_npy_describe(const source_location *location, image_layout *layout, failure *why)
{
    npy_reader array;
    if (!npy_open(&array, location, why)) {
        return false;
    }
    const bool found = find_layout(&array, layout, why);
    return npy_close(&array, why) && found;
}

static bool read_samples(npy_reader *array, image_sink *sink, failure *why)
{
    double block[BLOCK_VALUES];
    unsigned char *const bytes = (unsigned char *)block;
    for (int64_t left = array->count; left > 0; left -= BLOCK_VALUES) {
        const size_t count = left < BLOCK_VALUES ? (size_t)left : BLOCK_VALUES;
        if (!(holds_samples(array) ? npy_read_raw(array, block, count) : npy_read(array, block, count))) {
            return false;
        }
        /* NumPy takes any byte but 0 as true, and a mask from Pillow has 255. */
        for (size_t i = 0; array->kind == 'b' && i < count; i++) {
            bytes[i] = bytes[i] != 0;
        }
        if (!image_sink_write(sink, block, count, why)) {
            return false;
        }
    }
    return true;
}

bool image_npy_read(const source_location *location, image_sink *sink, failure *why)
{
    npy_reader array;
    if (!npy_open(&array, location, why)) {
        return false;
    }
    const bool read = find_layout(&array, &sink->layout, why) && read_samples(&array, sink, why);
    return npy_close(&array, why) && read;
}
