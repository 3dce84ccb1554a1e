#include "gpu/kinds/population/earlier_samples.h"

#include "protocol/genetics/history.h"

/* The first of the axes that are sampled next, or -1. */
static int next_axis(const earlier_samples *self, const population_spec *spec)
{
    int next = -1;
    for (int axis = 0; spec->has_earlier_samples && axis < spec->sampling.axis_count; axis++) {
        const bool is_sooner = next < 0 || spec->sampled[axis].generation < spec->sampled[next].generation;
        next = !self->progress.is_taken[axis] && is_sooner ? axis : next;
    }
    return next;
}

int64_t earlier_samples_next_generation(const earlier_samples *self, const population_spec *spec)
{
    const int axis = next_axis(self, spec);
    return axis >= 0 ? spec->sampled[axis].generation : INT64_MAX;
}

bool earlier_samples_need_fixations(const earlier_samples *self, const population_spec *spec)
{
    return self->table.ids != NULL && next_axis(self, spec) >= 0;
}

static size_t bytes_of_table(int64_t capacity, const population_spec *spec)
{
    return (size_t)capacity * (sizeof(uint64_t) + (size_t)spec->sampling.axis_count * sizeof(int32_t));
}

/* Empty, and at most two thirds full with `max_rows`. */
static bool create_table(earlier_samples *self, job_run *run)
{
    const int64_t capacity = self->progress.max_rows + self->progress.max_rows / 2 + 1;
    uint64_t *const memory = device_allocate(run->stream, bytes_of_table(capacity, run->spec->own));
    self->table = (mutation_list){.ids = memory,
                                  .copies = memory != NULL ? (int32_t *)(memory + capacity) : NULL,
                                  .capacity = capacity};
    return memory != NULL;
}

static bool join(const gene_pool *pool, job_run *run, const join_plan *plan, int64_t count)
{
    for (int64_t first = 0; first < count; first += MUTATIONS_PER_CHUNK) {
        pool->backend->join(run->stream, plan, first, lesser(first + MUTATIONS_PER_CHUNK, count));
        if (!run_keep_going(run)) {
            return false;
        }
    }
    return true;
}

bool earlier_samples_add_fixed(earlier_samples *self, const gene_pool *pool, job_run *run, const span *plan,
                               const span_counters *counters)
{
    const population_spec *const spec = run->spec->own;
    if (counters->fixed == 0 || !earlier_samples_need_fixations(self, spec)) {
        return true;
    }
    join_plan fixed = {.from = {.ids = plan->fixed_ids},
                       .table = self->table,
                       .axis_count = spec->sampling.axis_count,
                       .found = device_allocate(run->stream, sizeof(uint64_t))};
    for (int axis = 0; axis < fixed.axis_count; axis++) {
        fixed.slots[axis] = self->progress.is_taken[axis] ? JOIN_NOTHING : JOIN_AS_FIXED;
    }
    uint64_t found = 0;
    const bool joined = fixed.found != NULL && join(pool, run, &fixed, (int64_t)counters->fixed_listed) &&
                        device_read(run->stream, &found, fixed.found, sizeof found);
    device_release(run->stream, fixed.found);
    self->progress.fixed_first[next_axis(self, spec)] += (int64_t)(counters->fixed - found);
    return joined;
}

static bool grow_table(earlier_samples *self, const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    join_plan moved = {.from = self->table, .is_from_table = true, .axis_count = spec->sampling.axis_count};
    for (int axis = 0; axis < moved.axis_count; axis++) {
        moved.slots[axis] = axis;
    }
    self->progress.max_rows += pool->count;
    bool grown = create_table(self, run);
    moved.table = self->table;
    grown = grown && join(pool, run, &moved, moved.from.capacity);
    device_release(run->stream, moved.from.ids);
    return grown;
}

bool earlier_samples_record(earlier_samples *self, const gene_pool *pool, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    if (pool->generation != earlier_samples_next_generation(self, spec)) {
        return true;
    }
    if (!grow_table(self, pool, run)) {
        return false;
    }
    const living_demes living = history_living(&spec->model, pool->generation);
    join_plan now = {.from = pool->list, .table = self->table, .axis_count = spec->sampling.axis_count};
    for (int axis = 0; axis < now.axis_count; axis++) {
        const bool is_due = spec->sampled[axis].generation == pool->generation;
        now.slots[axis] = is_due ? history_slot(&living, spec->sampling.axes[axis].deme) : JOIN_NOTHING;
        self->progress.is_taken[axis] |= is_due;
    }
    return join(pool, run, &now, pool->count);
}

void earlier_samples_add_to_spectrum(const earlier_samples *self, const population_spec *spec,
                                     double *spectrum)
{
    const sample_plan *const sample = &spec->sampling;
    for (int first = 0; first < sample->axis_count; first++) {
        int64_t cell = 0;
        for (int axis = 0; axis < sample->axis_count; axis++) {
            const int64_t size = sample->axes[axis].chromosomes;
            const bool has_fixed = spec->sampled[axis].generation >= spec->sampled[first].generation;
            cell = cell * (size + 1) + (has_fixed ? size : 0);
        }
        spectrum[cell] += (double)self->progress.fixed_first[first];
    }
}

bool earlier_samples_transfer(earlier_samples *self, job_run *run, checkpoint *saved)
{
    bool has_table = self->table.ids != NULL;
    if (!checkpoint_host(saved, &self->progress, sizeof self->progress) ||
        !checkpoint_host(saved, &has_table, sizeof has_table)) {
        return false;
    }
    if (checkpoint_is_restoring(saved)) {
        earlier_samples_free(self, run);
        if (has_table && !create_table(self, run)) {
            return false;
        }
    }
    return !has_table ||
           checkpoint_device(saved, self->table.ids, bytes_of_table(self->table.capacity, run->spec->own));
}

void earlier_samples_free(earlier_samples *self, job_run *run)
{
    list_release(&self->table, run);
}
