#include "protocol/formats/image_sink.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool refuse_sample(const image_layout *layout, int64_t index, double value, failure *why)
{
    int64_t place[3] = {0};
    for (int i = 0; i < 3; i++) {
        const int axis = layout->fortran_order ? 2 - i : i;
        place[axis] = index % layout->cells[axis];
        index /= layout->cells[axis];
    }
    fail(why, FAIL_INVALID, NULL, "the image holds %s at column %" PRId64 ", row %" PRId64,
         isnan(value) ? "NaN" : "an infinity", place[0], place[1]);
    if (layout->dimensions == 3) {
        fail(why, FAIL_INVALID, NULL, "%s, slice %" PRId64, why->detail, place[2]);
    }
    return fail(why, FAIL_INVALID, NULL, "%s (counting from 0)", why->detail);
}

static bool check_finite(const image_layout *layout, const image_part *part, failure *why)
{
    if (layout->type != IMAGE_FLOAT32 && layout->type != IMAGE_FLOAT64) {
        return true;
    }
    const float *const floats = part->samples;
    const double *const doubles = part->samples;
    for (int64_t i = 0; i < part->count; i++) {
        const double value = layout->type == IMAGE_FLOAT32 ? floats[i] : doubles[i];
        if (!isfinite(value)) {
            return refuse_sample(layout, part->first + i, value, why);
        }
    }
    return true;
}

bool image_sink_flush(image_sink *sink, failure *why)
{
    const source_location *const location = sink->location;
    const size_t count = sink->held / image_sample_bytes(sink->layout.type);
    const image_part part = {sink->delivered, (int64_t)count, sink->part};
    sink->delivered += part.count;
    sink->held = 0;
    if (location->keep_going != NULL && !location->keep_going(location->context)) {
        return fail(why, FAIL_CANCELLED, NULL, "reading was interrupted");
    }
    return count == 0 || (check_finite(&sink->layout, &part, why) &&
                          sink->visitor.visit(sink->visitor.context, &part, why));
}

bool image_sink_write(image_sink *sink, const void *samples, size_t count, failure *why)
{
    const unsigned char *next = samples;
    size_t left = count * image_sample_bytes(sink->layout.type);
    while (left > 0) {
        const size_t room = IMAGE_PART_BYTES - sink->held;
        const size_t bytes = left < room ? left : room;
        memcpy(sink->part + sink->held, next, bytes);
        sink->held += bytes;
        next += bytes;
        left -= bytes;
        if (sink->held == IMAGE_PART_BYTES && !image_sink_flush(sink, why)) {
            return false;
        }
    }
    return true;
}
