#include "gpu/grid/fill_ops.h"

enum {
    MIN_THREADED_PLACES = 4096
};

void grid_fill_on_cpu(device_stream *stream, const grid_fill *fill)
{
    uint64_t first_bad = UINT64_MAX;
#pragma omp parallel for num_threads(stream->processors) \
    reduction(min                                        \
              : first_bad) if (fill->count > MIN_THREADED_PLACES)
    for (int64_t place = fill->first; place < fill->first + fill->count; place++) {
        double stack[FORMULA_MAX_STACK];
        if (!fill_place(fill->source, fill, place, stack) && (uint64_t)place < first_bad) {
            first_bad = (uint64_t)place;
        }
    }
    if (first_bad != UINT64_MAX) {
        *fill->first_bad = first_bad;
    }
}
