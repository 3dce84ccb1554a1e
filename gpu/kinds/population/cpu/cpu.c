/* The CPU back end of `population`, but for its spans. */
#include "gpu/kinds/population/backend.h"
#include "gpu/kinds/population/cpu/spans.h"

enum {
    MIN_FOR_THREADS = 4096, /* mutations, or terms of a sum */
    CELLS_PER_TASK = 32
};

static void initialise(device_stream *stream, const start_plan *plan, int64_t first, int64_t end)
{
#pragma omp parallel for num_threads(stream->processors) if (end - first >= MIN_FOR_THREADS)
    for (int64_t index = first; index < end; index++) {
        initialise_mutation(plan, (uint32_t)index);
    }
}

static void join(device_stream *stream, const join_plan *plan, int64_t first, int64_t end)
{
#pragma omp parallel for num_threads(stream->processors) if (end - first >= MIN_FOR_THREADS)
    for (int64_t place = first; place < end; place++) {
        join_mutation(plan, place);
    }
}

WITH_FMA static void add_load_of_range(const load_plan *plan, int64_t first, int64_t end)
{
    load_sum sum = {0};
    for (int64_t place = first; place < end; place++) {
        add_load(plan, place, &sum);
    }
    add_atomically(&plan->sum->whole, sum.whole);
    add_atomically(&plan->sum->fraction, sum.fraction);
}

static void add_loads(device_stream *stream, const load_plan *plan, int64_t first, int64_t end)
{
#pragma omp parallel for num_threads(stream->processors) if (end - first > MIN_FOR_THREADS)
    for (int64_t place = first; place < end; place += MIN_FOR_THREADS) {
        add_load_of_range(plan, place, lesser(place + MIN_FOR_THREADS, end));
    }
}

WITH_FMA static int32_t cell_of(const sampling *plan, int64_t place)
{
    return sample_mutation(plan, place);
}

static void sample(device_stream *stream, const sampling *plan, int64_t first, int64_t end)
{
#pragma omp parallel for num_threads(stream->processors) if (end - first >= MIN_FOR_THREADS)
    for (int64_t place = first; place < end; place++) {
        const int32_t cell = cell_of(plan, place);
        if (cell != 0) {
#pragma omp atomic
            plan->spectrum[cell]++;
        }
    }
}

/* Every thread goes through all the mutations, and takes those whose rows are its own. */
static void add_to_rows(device_stream *stream, const expectation *plan, int64_t first, int64_t end)
{
    const bool is_large = plan->other_count > 0 && (end - first) * plan->row_cells >= MIN_FOR_THREADS;
    const uint32_t threads = is_large ? (uint32_t)stream->processors : 1;
#pragma omp parallel for num_threads(threads) if (is_large)
    for (uint32_t thread = 0; thread < threads; thread++) {
        for (int64_t place = first; place < end; place++) {
            const int64_t row = row_of_mutation(plan, place);
            if (row >= 0 && (uint32_t)row % threads == thread) {
                add_mutation_to_row(plan, place, row);
            }
        }
    }
}

/* Every thread goes through all the rows, and takes cells of its own. */
static void add_to_spectrum(device_stream *stream, const expectation *plan, int64_t first, int64_t end)
{
    const int64_t cells = greater(CELLS_PER_TASK, divide_up(plan->row_cells, stream->processors));
#pragma omp parallel for num_threads(stream->processors) if (plan->row_cells > cells)
    for (int64_t cell = 0; cell < plan->row_cells; cell += cells) {
        for (int64_t row = first; row < end; row++) {
            add_row_to_spectrum(plan, row, (int)cell, (int)lesser(cell + cells, plan->row_cells), 1);
        }
    }
}

const population_backend POPULATION_ON_CPU = {
    .births_per_slice = 1 << 18,
    .terms_per_chunk = 1 << 26,
    .run_span = population_run_span_on_cpu,
    .initialise = initialise,
    .join = join,
    .add_load = add_loads,
    .sample = sample,
    .add_to_rows = add_to_rows,
    .add_to_spectrum = add_to_spectrum,
};
