#include "gpu/kinds/evolve/reports/report_ops.h"

enum {
    MIN_THREADED_PIXELS = 4096
};

/* A value_summary for each lane, laid out for vectors. */
typedef struct {
    double min[SUM_LANES];
    double max[SUM_LANES];
    double sum[SUM_LANES];
    double sum_of_squares[SUM_LANES];
} lane_summaries;

PORTABLE value_summary lane_at(const lane_summaries *lanes, int lane)
{
    return (value_summary){lanes->min[lane], lanes->max[lane], lanes->sum[lane], lanes->sum_of_squares[lane]};
}

PORTABLE void set_lane(lane_summaries *lanes, int lane, value_summary summary)
{
    lanes->min[lane] = summary.min;
    lanes->max[lane] = summary.max;
    lanes->sum[lane] = summary.sum;
    lanes->sum_of_squares[lane] = summary.sum_of_squares;
}

PORTABLE value_summary fold_lanes(lane_summaries *lanes)
{
    for (int half = SUM_LANES / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; lane++) {
            set_lane(lanes, lane, summary_of_both(lane_at(lanes, lane), lane_at(lanes, lane + half)));
        }
    }
    return lane_at(lanes, 0);
}

/* Goes through the chunk in runs of cells that end with a row, or with the last lane. */
VECTORISED static value_summary summarise_chunk(grid_shape shape, summed_array array, int64_t chunk)
{
    lane_summaries lanes;
    for (int lane = 0; lane < SUM_LANES; lane++) {
        set_lane(&lanes, lane, summary_of_nothing());
    }
    const int64_t end = lesser((chunk + 1) * chunk_values(shape), shape_values(shape));
    for (int64_t index = chunk * chunk_values(shape); index < end;) {
        const int64_t column = index % shape.pitch;
        const int first = (int)(index % SUM_LANES);
        const int64_t length = lesser(SUM_LANES - first, shape.pitch - column);
        const int cells = (int)lesser(length, shape.cells[0] - column);
#pragma omp simd
        for (int k = 0; k < cells; k++) {
            const value_summary own = summary_of_value(&array, real_at(array.values, index + k));
            set_lane(&lanes, first + k, summary_of_both(lane_at(&lanes, first + k), own));
        }
        index += length;
    }
    return fold_lanes(&lanes);
}

static value_summary summarise_chunks(const value_summary *of_chunks, int64_t chunks)
{
    lane_summaries lanes;
    for (int lane = 0; lane < SUM_LANES; lane++) {
        set_lane(&lanes, lane, sum_lane_of_chunks(of_chunks, chunks, lane));
    }
    return fold_lanes(&lanes);
}

static void summarise(device_stream *stream, const summary_task *task)
{
    const int64_t chunks = summed_chunks(task->shape);
#pragma omp parallel for num_threads(stream->processors) if (shape_values(task->shape) > LONG_CHUNK_VALUES)
    for (int64_t place = 0; place < chunks * task->array_count; place++) {
        task->of_chunks[place] = summarise_chunk(task->shape, task->arrays[place / chunks], place % chunks);
    }
    for (int array = 0; array < task->array_count; array++) {
        const value_summary *const of_chunks = task->of_chunks + array * chunks;
        task->of_arrays[array] = chunks > 1 ? summarise_chunks(of_chunks, chunks) : *of_chunks;
    }
}

static void probe(device_stream *stream, const probe_task *task)
{
    (void)stream;
    for (int index = 0; index < task->point_count; index++) {
        probe_point(task, index);
    }
}

VECTORISED static void draw_pixels(const drawing_task *task, int64_t first, int64_t end)
{
    for (int64_t index = first; index < end; index++) {
        draw_pixel(task, index);
    }
}

static void draw(device_stream *stream, const drawing_task *task)
{
    const int64_t end = task->first_pixel + task->pixel_count;
#pragma omp parallel for num_threads(stream->processors) if (task->pixel_count > MIN_THREADED_PIXELS)
    for (int64_t first = task->first_pixel; first < end; first += MIN_THREADED_PIXELS) {
        draw_pixels(task, first, lesser(first + MIN_THREADED_PIXELS, end));
    }
}

const evolve_reporter IN_PRECISION(EVOLVE_REPORTS_ON_CPU) = {summarise, probe, draw};
