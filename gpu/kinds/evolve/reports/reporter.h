/* What a back end works out from the fields for results and files, in one precision. It is queued on the
 * stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/evolve/ops/task.h"

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SUM_LANES = 256,
    SHORT_CHUNK_VALUES = 8 * SUM_LANES,
    LONG_CHUNK_VALUES = 64 * SUM_LANES,
    MAX_SHORT_CHUNKS = 512,
    MAX_SUMMED_ARRAYS = EVOLVE_MAX_FIELDS + EVOLVE_MAX_MEASURES
};

/* The sums are of (value - centre) * scale. A value that is not finite leaves `sum` not finite. */
typedef struct {
    double min;
    double max;
    double sum;
    double sum_of_squares;
} value_summary;

typedef struct {
    const void *values;
    double centre;
    double scale;
} summed_array;

typedef struct {
    grid_shape shape;
    summed_array arrays[MAX_SUMMED_ARRAYS];
    int array_count;
    value_summary *of_chunks; /* room for each chunk of each array */
    int *chunks_done;         /* for each array: 0 before and after */
    value_summary *of_arrays;
} summary_task;

typedef struct {
    grid_shape shape;
    const void *values;
    const evolve_walls *walls;
    const double (*points)[AXES];
    int point_count;
    bool takes_nearest;
    double *found;
} probe_task;

/* Rows of a picture of the middle z slice, whose shades run from 0 at `lowest` to the last at `highest`. */
typedef struct {
    grid_shape shape;
    const void *values;
    double lowest;
    double highest;
    grid_shape picture;
    int64_t first_pixel;
    int64_t pixel_count;
    bool has_wide_shades; /* of 16 bits, and not 8 */
    void *shades;         /* of the whole picture, without padding */
} drawing_task;

typedef struct {
    void (*summarise)(device_stream *stream, const summary_task *task);
    void (*probe)(device_stream *stream, const probe_task *task);
    void (*draw)(device_stream *stream, const drawing_task *task);
} evolve_reporter;

extern const evolve_reporter EVOLVE_REPORTS_ON_CPU_fp32;
extern const evolve_reporter EVOLVE_REPORTS_ON_CPU_fp64;
extern const evolve_reporter EVOLVE_REPORTS_ON_CUDA_fp32;
extern const evolve_reporter EVOLVE_REPORTS_ON_CUDA_fp64;

/* A small array has short chunks, or it would leave most of a GPU idle. */
PORTABLE int64_t chunk_values(grid_shape shape)
{
    return shape_values(shape) <= (int64_t)MAX_SHORT_CHUNKS * SHORT_CHUNK_VALUES ? SHORT_CHUNK_VALUES
                                                                                 : LONG_CHUNK_VALUES;
}

PORTABLE int64_t summed_chunks(grid_shape shape)
{
    return divide_up(shape_values(shape), chunk_values(shape));
}

/* From 0 to 1, and a half where the range is empty. Halving keeps the widest range finite. */
PORTABLE double share_of_range(double value, double lowest, double highest)
{
    const double width = highest / 2 - lowest / 2;
    return width > 0 ? fmin(fmax((value / 2 - lowest / 2) / width, 0.0), 1.0) : 0.5;
}

#ifdef __cplusplus
}
#endif
