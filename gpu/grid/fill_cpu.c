#include "gpu/grid/fill_ops.h"

enum {
    MIN_THREADED_ITEMS = 1024
};

void grid_fill_on_cpu(device_stream *stream, const grid_fill *fill)
{
    uint64_t first_bad = NO_BAD_PLACE;
#pragma omp parallel for num_threads(stream->processors) \
    reduction(min                                        \
              : first_bad) if (fill->count > MIN_THREADED_ITEMS)
    for (int64_t item = fill->first; item < fill->first + fill->count; item++) {
        double stack[FORMULA_MAX_STACK * FILL_GROUP_CELLS];
        const uint64_t bad = fill_item(fill->source, fill, item, stack);
        first_bad = bad < first_bad ? bad : first_bad;
    }
    if (first_bad != NO_BAD_PLACE && fill->first_bad != NULL) {
        *fill->first_bad = first_bad;
    }
}
