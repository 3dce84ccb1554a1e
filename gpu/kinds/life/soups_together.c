/*
 * Soups that run side by side, in the slots of ops/batch.h. A step is one generation of one soup, and a slice
 * gives each slot an equal share of its steps.
 *
 * Soups end out of order, so their rows wait in a ring on the device until all the earlier ones are there. No
 * soup is started before the ring has a place for it.
 */
#include "gpu/kinds/life/advance.h"
#include "gpu/kinds/life/compile.h"
#include "gpu/kinds/life/kernel_text.h"
#include "gpu/kinds/life/modes.h"
#include "gpu/kinds/life/soup_plan.h"
#include "gpu/kinds/life/soup_report.h"
#include "protocol/kinds/life/cost.h"

enum {
    FETCHED_ROWS = LIFE_SOUP_ROWS / 8,
    SLOT_ALIGNMENT = 16 /* words, so that no two slots share a cache line */
};

typedef struct {
    life_batch batch;
    const life_backend *backend;
    kernel_module *module;
    int64_t scratch_words; /* of a slot */
    life_soup_queue queue; /* as the last slice left it */
    uint64_t written;      /* the soups whose rows have left the ring */
    life_soup_end *fetched;
    uint64_t done;
} soup_search;

static life_stopping stopping_of(const life_spec *spec)
{
    if (spec->until.origin == ABSENT) {
        return LIFE_TO_THE_LAST;
    }
    return spec->until.value == LIFE_UNTIL_REPEAT ? LIFE_TO_REPEAT : LIFE_TO_STEADY;
}

static life_batch batch_of(const life_spec *spec)
{
    life_batch batch = {
        .shape = {NULL, divide_up(spec->width.value, 64), spec->width.value, spec->height.value,
                  life_rule_planes(&spec->transitions)},
        .rule = life_compile(&spec->transitions),
        .torus = spec->boundary.value == LIFE_TORUS,
        .first = life_soup_of(spec, spec->seed.value),
        .generations = (uint64_t)spec->generations.value,
        .stopping = stopping_of(spec),
        .patience = (uint32_t)spec->patience.value,
        .history_length = (uint32_t)life_history_length(spec),
        .ring_length = (uint32_t)lesser(spec->soups.value, LIFE_SOUP_ROWS),
        .start_cost = LIFE_SOUP_START_STEPS,
    };
    const int64_t grids = batch.stopping == LIFE_TO_REPEAT ? 2 : 1;
    const int64_t words = (int64_t)(sizeof(life_slot_state) / sizeof(uint64_t)) +
                          grids * life_grid_words(&batch.shape) + batch.history_length;
    batch.slot_words = divide_up(words, SLOT_ALIGNMENT) * SLOT_ALIGNMENT;
    return batch;
}

static size_t bytes_of_slots(const life_batch *batch, int count)
{
    return (size_t)(count * batch->slot_words) * sizeof *batch->slots;
}

/* Replaces the slots by this many empty ones. */
static bool make_slots(soup_search *search, job_run *run, int count)
{
    life_batch *const batch = &search->batch;
    device_release(run->stream, batch->slots);
    device_release(run->stream, batch->tallies);
    device_release(run->stream, batch->scratch);
    batch->slot_count = count;
    batch->slots = device_allocate(run->stream, bytes_of_slots(batch, count));
    batch->tallies = device_allocate(run->stream, (size_t)count * sizeof *batch->tallies);
    batch->scratch =
        device_allocate(run->stream, (size_t)(count * search->scratch_words + 1) * sizeof(uint64_t));
    return batch->scratch != NULL; /* a stream's failure is sticky, so this covers them all */
}

static bool make_ring(soup_search *search, job_run *run)
{
    life_batch *const batch = &search->batch;
    batch->ends = device_allocate(run->stream, batch->ring_length * sizeof *batch->ends);
    search->fetched = run_allocate(run, lesser(batch->ring_length, FETCHED_ROWS), sizeof *search->fetched);
    return batch->ends != NULL && search->fetched != NULL && life_write_soup_header(run);
}

static void revise_steps(const soup_search *search, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const life_soup_queue *const queue = &search->queue;
    life_expect_soups(run, search->done, (uint64_t)spec->soups.value - queue->next + queue->busy,
                      queue->generations);
}

static bool compile_kernel(soup_search *search, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const life_soup_plan plan = life_plan_soups(&search->batch, true);
    const life_kernel_order order = {plan.kernel, &search->batch.rule, .words = plan.words};
    const double updates = (double)spec->soups.value * (double)(spec->width.value * spec->height.value) *
                           (double)life_expected_generations(spec);
    return plan.kernel == LIFE_NO_KERNEL || life_compile_kernel(run, &order, updates, &search->module);
}

static bool create(void *state, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    soup_search *const search = state;
    life_batch *const batch = &search->batch;
    *batch = batch_of(spec);
    search->backend = life_backend_of(run->stream);
    if (!compile_kernel(search, run)) {
        return false;
    }
    const life_batch_needs needs = search->backend->batch_needs(run->stream, batch, search->module);
    search->scratch_words = needs.scratch_words;
    batch->refilled_slots =
        (int)lesser(greater(needs.slots, 1), life_soup_slots_afforded(spec, run->extra_bytes));
    batch->queue = device_allocate(run->stream, sizeof *batch->queue);
    revise_steps(search, run);
    return make_slots(search, run, batch->refilled_slots) &&
           (!run_wants(run, LIFE_SOUPS_CSV) || make_ring(search, run));
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    const life_spec *const spec = run->spec->own;
    soup_search *const search = state;
    life_batch *const batch = &search->batch;
    life_soup_queue *const queue = &search->queue;
    const uint64_t soups = (uint64_t)spec->soups.value;
    const uint64_t sharers = (uint64_t)greater(batch->refilled_slots, (int64_t)queue->busy);
    batch->budget = greater((int64_t)(quota / sharers), 1);
    batch->end_of_soups = batch->ends != NULL ? fewer(search->written + batch->ring_length, soups) : soups;

    *queue =
        (life_soup_queue){.next = queue->next, .oldest = UINT64_MAX, .unspent = (uint64_t)batch->budget - 1};
    device_write(run->stream, batch->queue, queue, sizeof *queue);
    search->backend->run_batch(run->stream, batch, search->module);
    device_read(run->stream, queue, batch->queue, sizeof *queue);
    queue->next = fewer(queue->next, batch->end_of_soups);

    /* The busiest slot decides how long a slice takes, and so is what the next must be sized by. */
    const uint64_t spent = ((uint64_t)batch->budget - queue->unspent) * sharers;
    search->done = done + spent;
    return spent;
}

/* The rows from `first` on, up to `end`, that lie together in the ring. */
static uint64_t rows_together(const life_batch *batch, uint64_t first, uint64_t end)
{
    return fewer(fewer(end - first, FETCHED_ROWS), batch->ring_length - first % batch->ring_length);
}

static bool record(void *state, job_run *run)
{
    soup_search *const search = state;
    const life_batch *const batch = &search->batch;
    revise_steps(search, run);
    const uint64_t complete = batch->ends != NULL ? fewer(search->queue.oldest, search->queue.next) : 0;
    while (search->written < complete) {
        const uint64_t first = search->written;
        const uint64_t count = rows_together(batch, first, complete);
        if (!device_read(run->stream, search->fetched, batch->ends + first % batch->ring_length,
                         count * sizeof *batch->ends) ||
            !life_write_soup_rows(run, first, search->fetched, (int64_t)count)) {
            return false;
        }
        search->written += count;
    }
    return true;
}

static bool transfer_ring(const soup_search *search, checkpoint *saved)
{
    const life_batch *const batch = &search->batch;
    for (uint64_t first = search->written, count = 0; first < search->queue.next; first += count) {
        count = rows_together(batch, first, search->queue.next);
        if (!checkpoint_device(saved, batch->ends + first % batch->ring_length,
                               count * sizeof *batch->ends)) {
            return false;
        }
    }
    return true;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    soup_search *const search = state;
    life_batch *const batch = &search->batch;
    int slot_count = batch->slot_count;
    return checkpoint_host(saved, &search->queue, sizeof search->queue) &&
           checkpoint_host(saved, &search->written, sizeof search->written) &&
           checkpoint_host(saved, &slot_count, sizeof slot_count) &&
           (slot_count <= batch->slot_count || make_slots(search, run, slot_count)) &&
           checkpoint_device(saved, batch->slots, bytes_of_slots(batch, slot_count)) &&
           checkpoint_device(saved, batch->tallies, (size_t)slot_count * sizeof *batch->tallies) &&
           (batch->ends == NULL || transfer_ring(search, saved));
}

static json_t *finish(void *state, job_run *run)
{
    const soup_search *const search = state;
    const life_batch *const batch = &search->batch;
    life_tally *const tallies = run_allocate(run, batch->slot_count, sizeof *tallies);
    const bool is_read = tallies != NULL && device_read(run->stream, tallies, batch->tallies,
                                                        (size_t)batch->slot_count * sizeof *tallies);
    life_tally total = {0};
    for (int k = 0; k < batch->slot_count && is_read; k++) {
        life_tally_merge(&total, &tallies[k]);
    }
    run_free(run, tallies);
    return is_read ? life_soups_result(run, &total) : NULL;
}

static void destroy(void *state, job_run *run)
{
    const soup_search *const search = state;
    const life_batch *const batch = &search->batch;
    run_release_module(run, search->module);
    run_free(run, search->fetched);
    device_release(run->stream, batch->ends);
    device_release(run->stream, batch->scratch);
    device_release(run->stream, batch->tallies);
    device_release(run->stream, batch->slots);
    device_release(run->stream, batch->queue);
}

const simulation LIFE_SOUPS_TOGETHER = {
    .state_size = sizeof(soup_search),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
