#include "protocol/formats/image_layout.h"

#include <inttypes.h>

static const int64_t MAX_SIDE = 1 << 22;
static const double MAX_SAMPLES = 0x1p33;

size_t image_sample_bytes(image_sample_type type)
{
    static const size_t BYTES[] = {
        [IMAGE_UINT8] = 1,  [IMAGE_INT8] = 1,  [IMAGE_UINT16] = 2,  [IMAGE_INT16] = 2,
        [IMAGE_UINT32] = 4, [IMAGE_INT32] = 4, [IMAGE_FLOAT32] = 4, [IMAGE_FLOAT64] = 8,
    };
    return BYTES[type];
}

int64_t image_sample_count(const image_layout *layout)
{
    return (int64_t)layout->cells[0] * layout->cells[1] * layout->cells[2];
}

bool image_set_cells(image_layout *layout, int64_t width, int64_t height, int64_t depth, failure *why)
{
    if (width < 1 || height < 1 || depth < 1) {
        return fail(why, FAIL_INVALID, NULL, "the image has no pixels");
    }
    const double samples = (double)width * (double)height * (double)depth;
    if (width > MAX_SIDE || height > MAX_SIDE || depth > MAX_SIDE || samples > MAX_SAMPLES) {
        return fail(why, FAIL_TOO_LARGE, NULL,
                    "the image is %" PRId64 " x %" PRId64 " x %" PRId64
                    " pixels; it may have 2^33 in all, and 2^22 along a side",
                    width, height, depth);
    }
    layout->cells[0] = (int)width;
    layout->cells[1] = (int)height;
    layout->cells[2] = (int)depth;
    return true;
}
