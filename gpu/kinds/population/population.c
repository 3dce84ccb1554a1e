/* `population` as a simulation. A step is one generation, and a slice is one span; see ops/span.h. */
#include "gpu/kinds/population/population.h"

#include "gpu/genetics/warnings.h"
#include "gpu/kinds/population/burn_in.h"
#include "gpu/kinds/population/load.h"
#include "gpu/kinds/population/mutation_files.h"
#include "gpu/kinds/population/sample.h"
#include "gpu/kinds/population/schedule.h"
#include "gpu/kinds/population/start.h"
#include "gpu/kinds/population/trajectory_file.h"

#include <inttypes.h>

typedef struct {
    span_counters counters;
    span_tables tables;
} span_memory;

typedef struct {
    gene_pool pool;
    span_memory *on_device;
    trajectories records;
    earlier_samples samples;
    int64_t fixed;
    int64_t lost;
    bool step_succeeded;
    schedule next;
} population_state;

static void send_tables(population_state *self, job_run *run)
{
    span *const plan = &self->next.plan;
    const span_tables *const from = &self->next.tables;
    span_tables *const to = &self->on_device->tables;
    const size_t generations = plan->end - plan->start;
    const size_t sizes = generations * plan->size_stride + (size_t)plan->width;
    const size_t forces = generations * plan->force_stride + (size_t)plan->width;
    device_write(run->stream, to->sizes, from->sizes, sizes * sizeof *to->sizes);
    if (plan->selects) {
        device_write(run->stream, to->forces, from->forces, forces * sizeof *to->forces);
    }
    if (plan->uses_fp32) {
        device_write(run->stream, to->fp32_sizes, from->fp32_sizes, sizes * sizeof *to->fp32_sizes);
        device_write(run->stream, to->fp32_force_rows, from->fp32_force_rows,
                     forces * sizeof *to->fp32_force_rows);
    }
    device_write(run->stream, to->cohorts, from->cohorts, (size_t)plan->cohort_count * sizeof *to->cohorts);

    plan->sizes = to->sizes;
    plan->forces = to->forces;
    plan->fp32_sizes = to->fp32_sizes;
    plan->fp32_force_rows = to->fp32_force_rows;
    plan->cohorts = to->cohorts;
    plan->counters = &self->on_device->counters;
    plan->from = self->pool.list;
    plan->normals = self->pool.normals;
    plan->effects = self->pool.effects;
    plan->effect_count = ((const population_spec *)run->spec->own)->effects.count;
}

/* How many will survive is known only afterwards. If they do not fit, the span is simply run again. */
static bool run_until_it_fits(population_state *self, job_run *run, span_counters *counters)
{
    span *const plan = &self->next.plan;
    const double newcomers = plan->newborn_survivors;
    double room = fmax((double)plan->carried, newcomers) + fmin((double)plan->carried, newcomers) / 4;
    do {
        if (!list_reserve(&self->pool.spare, run, room)) {
            return false;
        }
        plan->to = self->pool.spare;
        device_clear(run->stream, plan->counters, sizeof *plan->counters);
        self->pool.backend->run_span(run->stream, plan);
        if (!device_read(run->stream, counters, plan->counters, sizeof *counters)) {
            return false;
        }
        room = (double)counters->survivors;
        if (room > MAX_MUTATIONS) {
            return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL,
                        "more than %g mutations segregate in generation %" PRId64, (double)MAX_MUTATIONS,
                        plan->end - self->pool.burn_in);
        }
    } while (room > (double)self->pool.spare.capacity);
    return true;
}

static bool run_span(population_state *self, job_run *run, int64_t last)
{
    span *const plan = &self->next.plan;
    if (!schedule_span(&self->next, &self->pool, run, last)) {
        return false;
    }
    send_tables(self, run);
    const bool are_recorded = trajectories_need_fixations(&self->records);
    if ((are_recorded || earlier_samples_need_fixations(&self->samples, run->spec->own)) &&
        (plan->fixed_ids = device_allocate(run->stream, (plan->carried + 1) * sizeof *plan->fixed_ids)) ==
            NULL) {
        return false;
    }
    span_counters counters = {0};
    const bool ran =
        run_until_it_fits(self, run, &counters) &&
        earlier_samples_add_fixed(&self->samples, &self->pool, run, plan, &counters) &&
        (counters.fixed_listed == 0 || !are_recorded ||
         trajectories_add_fixed(&self->records, run, plan->fixed_ids, (int64_t)counters.fixed_listed));
    device_release(run->stream, plan->fixed_ids);
    if (ran) {
        pool_swap_lists(&self->pool, (int64_t)counters.survivors);
        if (self->pool.generation >= 0) {
            self->fixed += (int64_t)counters.fixed;
            self->lost += (int64_t)(plan->items - counters.survivors - counters.fixed);
        }
        self->pool.generation = plan->end - self->pool.burn_in;
        run->work += (double)counters.steps * self->next.now.children.count;
    }
    return ran;
}

/* Once every deme has ended, each mutation is absent from all that live. */
static void pass_without_demes(population_state *self, int64_t last)
{
    self->lost += self->pool.count;
    self->pool.count = 0;
    self->pool.generation = last;
}

static bool take_what_is_due(population_state *self, job_run *run)
{
    return trajectories_record(&self->records, &self->pool, run) &&
           earlier_samples_record(&self->samples, &self->pool, run);
}

static bool create(void *state, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    population_state *const self = state;
    run->steps =
        (uint64_t)(burn_in_steps(&spec->burn_in, spec->burn_in.generations) + spec->generations.value);
    run->work_unit = "draws";
    self->on_device = device_allocate(run->stream, sizeof *self->on_device);
    if (self->on_device == NULL || !trajectories_plan(&self->records, run) ||
        !pool_create(&self->pool, run) || !start_first_generation(&self->pool, run)) {
        return false;
    }
    /* A span of no generations removes the given mutations that are already lost or fixed. */
    const bool is_given = spec->start_type == START_ALIKE || spec->start_type == START_COUNTS;
    return (!is_given || run_span(self, run, 0)) && take_what_is_due(self, run);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    const population_spec *const spec = run->spec->own;
    population_state *const self = state;

    /* Every span stores and reloads the pool, so a short last one is not worth having. */
    const uint64_t wanted = quota + quota / 2 < run->steps - done ? done + quota : run->steps;
    const int64_t first = self->pool.generation;
    const int64_t next_due = lesser(trajectories_next_generation(&self->records),
                                    earlier_samples_next_generation(&self->samples, spec));
    const int64_t last = lesser(first + (int64_t)(wanted - done), next_due);
    if (first >= 0 && history_living(&spec->model, first + 1).count == 0) {
        pass_without_demes(self, last);
        self->step_succeeded = true;
    } else {
        self->step_succeeded = run_span(self, run, last);
    }
    return (uint64_t)(self->pool.generation - first);
}

static bool record(void *state, job_run *run)
{
    population_state *const self = state;
    return self->step_succeeded && (self->pool.generation != 0 || burn_in_conclude(&self->pool, run)) &&
           take_what_is_due(self, run);
}

/* The schedule needs nothing: it finds its era again from the pool's generation. */
static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    population_state *const self = state;
    return checkpoint_host(saved, &self->fixed, sizeof self->fixed) &&
           checkpoint_host(saved, &self->lost, sizeof self->lost) && pool_transfer(&self->pool, run, saved) &&
           trajectories_transfer(&self->records, run, saved) &&
           earlier_samples_transfer(&self->samples, run, saved);
}

static json_t *finish(void *state, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    population_state *const self = state;
    const living_demes living = history_living(&spec->model, self->pool.generation);
    json_t *const names = json_array();
    for (int slot = 0; slot < living.count; slot++) {
        json_array_append_new(names, json_string(spec->model.graph.demes[living.demes[slot]].name));
    }
    json_t *const result = json_pack(
        "{s:I, s:I, s:o, s:I, s:I, s:I}", "generations", (json_int_t)self->pool.generation, "burn_in",
        (json_int_t)self->pool.burn_in, "demes", names, "mutations", (json_int_t)self->pool.count, "fixed",
        (json_int_t)self->fixed, "lost", (json_int_t)self->lost);
    warn_if_clipped(run, spec->effects.clipped);
    if (!load_report(result, &self->pool, run) ||
        (spec->sampling.axis_count > 0 && !sample_report(result, &self->pool, &self->samples, run)) ||
        !mutation_files_write(&self->pool, run) ||
        (run_wants(run, POPULATION_TRAJECTORIES_NPY) && !trajectory_file_write(&self->records, run))) {
        json_decref(result);
        return NULL;
    }
    return result;
}

static void destroy(void *state, job_run *run)
{
    population_state *const self = state;
    trajectories_free(&self->records, run);
    earlier_samples_free(&self->samples, run);
    pool_destroy(&self->pool, run);
    device_release(run->stream, self->on_device);
}

const simulation POPULATION_SIMULATION = {
    .kind = &POPULATION_KIND,
    .state_size = sizeof(population_state),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
