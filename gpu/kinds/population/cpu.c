/* The CPU back end of `population`: a thread simulates one mutation at a time. */
#include "gpu/kinds/population/backend.h"

enum {
    BATCH = 256,
    MIN_FOR_THREADS = 4096 /* items, or their generations */
};

static uint64_t fetch_add(uint64_t *counter, uint64_t amount)
{
    uint64_t before = 0;
#pragma omp atomic capture
    {
        before = *counter;
        *counter += amount;
    }
    return before;
}

/* Survivors and counters are published once a batch, so that threads seldom contend. */
PORTABLE void simulate_batch(const span *plan, int width, uint64_t first, uint64_t end)
{
    mutation survivors[BATCH] = {0};
    uint64_t survivor_count = 0;
    uint64_t steps = 0;
    uint64_t fixed = 0;
    int cohort_hint = 0;
    for (uint64_t item = first; item < end; item++) {
        mutation *const one = &survivors[survivor_count];
        load_item(plan, width, item, &cohort_hint, one);
        const uint32_t taken_at = one->time;
        fate state = fate_of(plan, width, sizes_at(plan, one->time), one);
        while (state == SEGREGATING && one->time < plan->end) {
            state = advance(plan, width, plan->normals, one);
        }
        steps += one->time - taken_at;
        survivor_count += state == SEGREGATING;
        fixed += state == FIXED;
        if (state == FIXED && lists_as_fixed(plan, one)) {
            plan->fixed_ids[fetch_add(&plan->counters->fixed_listed, 1)] = id_of(one);
        }
    }
    const uint64_t place = fetch_add(&plan->counters->survivors, survivor_count);
    for (uint64_t i = 0; i < survivor_count; i++) {
        store_survivor(plan, width, place + i, &survivors[i]);
    }
    fetch_add(&plan->counters->steps, steps);
    fetch_add(&plan->counters->fixed, fixed);
}

WITH_FMA static void run_batch(const span *plan, uint64_t first, uint64_t end)
{
    switch (plan->width) {
    case 1:
        simulate_batch(plan, 1, first, end);
        break;
    case 2:
        simulate_batch(plan, 2, first, end);
        break;
    default:
        simulate_batch(plan, MAX_LIVING, first, end);
    }
}

static void run_span(device_stream *stream, const span *plan)
{
    const bool is_large = plan->items + plan->carried * (plan->end - plan->start) >= MIN_FOR_THREADS;
#pragma omp parallel for num_threads(stream->processors) schedule(dynamic) if (is_large)
    for (uint64_t first = 0; first < plan->items; first += BATCH) {
        run_batch(plan, first, (uint64_t)lesser((int64_t)first + BATCH, (int64_t)plan->items));
    }
}

static void initialise(device_stream *stream, const start_plan *plan, int64_t first, int64_t end)
{
#pragma omp parallel for num_threads(stream->processors) if (end - first >= MIN_FOR_THREADS)
    for (int64_t index = first; index < end; index++) {
        initialise_mutation(plan, (uint32_t)index);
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

const population_backend POPULATION_ON_CPU = {1 << 16, initialise, run_span, sample};
