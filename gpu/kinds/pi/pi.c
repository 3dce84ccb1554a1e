/* `pi` as a simulation. A step is one segment; see points.h. */
#include "gpu/kinds/pi/pi.h"

#include "gpu/kinds/pi/backend.h"
#include "gpu/runtime/parallel_chunks.h"
#include "protocol/base/number.h"
#include "protocol/kinds/pi/spec.h"

#include <math.h>

enum {
    MIN_SEGMENT_POINTS = 64,
    MAX_SEGMENT_POINTS = 8192, /* at which the jump ahead is 2% of the cost */
    CHUNK_LANES = 8192
};

static const struct {
    pi_backend *count;
    int granularity; /* the segments that give a processor an even load */
} BACKENDS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = {pi_count_on_cuda, 2048},
#endif
    [BACKEND_CPU] = {pi_count_on_cpu, PI_CPU_BATCH},
};

static uint64_t granularity_of(const device_stream *stream)
{
    return (uint64_t)BACKENDS[stream->owner->type].granularity * (uint64_t)stream->processors;
}

/* The longest that still leaves work for the whole device. */
static uint32_t segment_length(uint64_t points, const device_stream *stream)
{
    uint32_t length = MAX_SEGMENT_POINTS;
    while (length > MIN_SEGMENT_POINTS && points / length < granularity_of(stream)) {
        length /= 2;
    }
    return length;
}

static bool upload_jumps(pi_plan *plan, device_stream *stream)
{
    marsaglia_jump jumps[MARSAGLIA_JUMPS];
    marsaglia_fill_jumps(jumps);
    plan->jumps = device_copy_of(stream, jumps, sizeof jumps);
    return plan->jumps != NULL;
}

/* The job's total, and then each lane's if those are wanted. */
static size_t bytes_of_totals(const pi_plan *plan, const job_run *run)
{
    return (1 + (run_wants(run, PI_LANES_CSV) ? (size_t)plan->lanes : 0)) * sizeof *plan->inside;
}

static bool create(void *state, job_run *run)
{
    const pi_spec *const spec = run->spec->own;
    const uint64_t points = spec->lane_points * spec->lane_count;
    pi_plan *const plan = state;
    *plan = (pi_plan){
        .generator = (pi_generator)spec->generator.value,
        .precision = (pi_precision)spec->precision.value,
        .seed = spec->seed.value,
        .seed_w = (uint32_t)spec->seed_w.value,
        .seed_z = (uint32_t)spec->seed_z.value,
        .lanes = spec->lane_count,
        .lane_points = spec->lane_points,
        .segment_points = segment_length(points, run->stream),
    };
    run->steps = plan->lanes * (uint64_t)divide_up((int64_t)plan->lane_points, plan->segment_points);
    run->work = (double)points;
    run->work_unit = "samples";

    plan->inside = device_allocate(run->stream, bytes_of_totals(plan, run));
    if (plan->inside == NULL) {
        return false;
    }
    plan->inside_by_lane = run_wants(run, PI_LANES_CSV) ? plan->inside + 1 : NULL;
    return plan->generator == PI_PHILOX || upload_jumps(plan, run->stream);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    const pi_plan *const plan = state;
    const uint64_t granularity = granularity_of(run->stream);
    const uint64_t wanted = quota > granularity ? quota / granularity * granularity : granularity;
    const uint64_t count = wanted < run->steps - done ? wanted : run->steps - done;
    BACKENDS[run->stream->owner->type].count(run->stream, plan, done, count);
    return count;
}

/* Steps are counted in the segments that the first device chose, so another keeps their length. */
static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    pi_plan *const plan = state;
    return checkpoint_host(saved, &plan->segment_points, sizeof plan->segment_points) &&
           checkpoint_device(saved, plan->inside, bytes_of_totals(plan, run));
}

typedef struct {
    const uint64_t *inside;
    int64_t lanes;
} lane_table;

static void format_lanes(void *table, int64_t chunk, FILE *text)
{
    const lane_table *const self = table;
    for (int64_t lane = chunk * CHUNK_LANES; lane < lesser((chunk + 1) * CHUNK_LANES, self->lanes); lane++) {
        fputs_unlocked(number_write_integer(lane).text, text);
        fputc_unlocked(',', text);
        fputs_unlocked(number_write_integer((int64_t)self->inside[lane]).text, text);
        fputc_unlocked('\n', text);
    }
}

static bool write_lanes(const pi_plan *plan, job_run *run)
{
    uint64_t *const inside = run_allocate(run, plan->lanes, sizeof *inside);
    FILE *const file = run_output(run, PI_LANES_CSV);
    lane_table table = {inside, plan->lanes};
    const bool is_written =
        inside != NULL && file != NULL && fputs("lane,inside\n", file) != EOF &&
        device_read(run->stream, inside, plan->inside_by_lane, plan->lanes * sizeof *inside) &&
        write_parallel_chunks(run, file, divide_up(plan->lanes, CHUNK_LANES), format_lanes, &table);
    run_free(run, inside);
    return is_written;
}

static void warn_of_limits(const pi_plan *plan, job_run *run, uint64_t points, double std_error)
{
    static const double BIASES[] = {[PI_INT32] = 0x1p-13, [PI_INT64] = 0, [PI_FP32] = 1e-7, [PI_FP64] = 0};
    if (BIASES[plan->precision] > std_error) {
        run_warn(run, "lattice_bias",
                 "this precision's own bias, about %.2g, exceeds std_error; use int64 or fp64",
                 BIASES[plan->precision]);
    }

    static const int PERIOD_BITS[] = {[PI_CONG] = 32, [PI_SHR3] = 27, [PI_KISS] = 0};
    const int bits = PERIOD_BITS[plan->generator];
    if (bits != 0 && 2 * points > UINT64_C(1) << bits) {
        run_warn(run, "period",
                 "past 2^%d words this generator repeats its points, so std_error overstates the accuracy; "
                 "use kiss or philox",
                 bits);
    }
}

static json_t *finish(void *state, job_run *run)
{
    const pi_plan *const plan = state;
    uint64_t inside = 0;
    if (!device_read(run->stream, &inside, plan->inside, sizeof inside) ||
        (plan->inside_by_lane != NULL && !write_lanes(plan, run))) {
        return NULL;
    }
    const uint64_t points = plan->lane_points * plan->lanes;
    const double share = (double)inside / (double)points;
    const double std_error = 4 * sqrt(share * (1 - share) / (double)points);
    warn_of_limits(plan, run, points, std_error);
    return json_pack("{s:f, s:I, s:I, s:f, s:f}", "pi", 4 * share, "inside", (json_int_t)inside, "samples",
                     (json_int_t)points, "std_error", std_error, "deviation", 4 * share - M_PI);
}

static void destroy(void *state, job_run *run)
{
    const pi_plan *const plan = state;
    device_release(run->stream, plan->jumps);
    device_release(run->stream, plan->inside);
}

const simulation PI_SIMULATION = {
    .kind = &PI_KIND,
    .state_size = sizeof(pi_plan),
    .create = create,
    .step = step,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
