/* `evolve` as a simulation. A step is one of the job's own. */
#include "gpu/kinds/evolve/evolve.h"

#include "gpu/kinds/evolve/files.h"
#include "gpu/kinds/evolve/observe.h"
#include "gpu/kinds/evolve/records.h"
#include "gpu/kinds/evolve/result.h"
#include "gpu/kinds/evolve/start.h"
#include "protocol/kinds/evolve/traits.h"

#include <float.h>

typedef struct {
    evolve_world world;
    evolve_records records;
} evolve_state;

/* A checkerboard adds a cell's indices to the step. */
static void warn_of_inexact_steps(job_run *run, const evolve_spec *spec)
{
    const int *const cells = spec->grid.box.shape.cells;
    const int64_t largest = spec->step_count + cells[0] + cells[1] + cells[2] - AXES;
    if (spec->grid.precision.value == GRID_FP32 && largest > 1 << FLT_MANT_DIG &&
        evolve_rules_name(spec, VARIABLE_STEP)) {
        run_warn(run, "inexact_step",
                 "fp32 rounds whole numbers past 2^24, so late in this run a formula cannot tell one step "
                 "from the next; use fp64");
    }
}

static bool create(void *state, job_run *run)
{
    const evolve_spec *const spec = run->spec->own;
    evolve_state *const self = state;
    run->steps = (uint64_t)spec->step_count;
    run->work = (double)shape_cells(spec->grid.box.shape) * (double)run->steps;
    run->work_unit = "cell updates";
    warn_of_inexact_steps(run, spec);
    return world_create(&self->world, run) && world_start(&self->world) &&
           records_create(&self->records, &self->world);
}

/* Between records it takes whole passes, even if the quota is less than one. */
static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    evolve_state *const self = state;
    evolve_world *const world = &self->world;
    const uint64_t pass = world_steps_per_pass(world);
    uint64_t taken = 0;
    bool may_go_on = true;
    while (may_go_on && done + taken < run->steps && (taken == 0 || taken + pass <= quota)) {
        const uint64_t until_record = records_next_step(&self->records, world) - world->task.step;
        const uint64_t allowed = quota - taken > pass ? (quota - taken) / pass * pass : pass;
        const uint64_t count = until_record < allowed ? until_record : allowed;
        world_advance(world, count);
        taken += count;
        may_go_on = records_take(&self->records, world);
    }
    return taken;
}

static bool record(void *state, job_run *run)
{
    (void)run;
    evolve_state *const self = state;
    return world_check_steps(&self->world) && records_write(&self->records, &self->world);
}

/* The fixed fields are made again by `create`. */
static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    (void)run;
    evolve_state *const self = state;
    evolve_world *const world = &self->world;
    const size_t bytes = (size_t)shape_values(world->model.box.shape) * grid_value_bytes(&world->spec->grid);
    bool is_done = checkpoint_host(saved, &world->task.step, sizeof world->task.step) &&
                   checkpoint_host(saved, &self->records.range, sizeof self->records.range);
    for (int field = 0; field < world->model.field_count && is_done; field++) {
        is_done = !world->model.fields[field].is_advanced ||
                  checkpoint_device(saved, world_field(world, field), bytes);
    }
    return is_done;
}

static bool write_final_files(evolve_state *self, const job_run *run, value_range shown)
{
    evolve_world *const world = &self->world;
    return (!run_wants(run, EVOLVE_FINAL_PNG) || write_final_picture(world, shown)) &&
           (!run_wants(run, EVOLVE_FINAL_NPY) || write_final_npy(world)) &&
           (!run_wants(run, EVOLVE_FINAL_VTI) || write_final_vti(world)) &&
           (!run_wants(run, EVOLVE_ANIMATION_GIF) || write_animation(world, self->records.range));
}

static json_t *finish(void *state, job_run *run)
{
    evolve_state *const self = state;
    value_summary shown;
    json_t *const result = evolve_result(&self->world, &shown);
    if (result == NULL || !write_final_files(self, run, (value_range){shown.min, shown.max})) {
        json_decref(result);
        return NULL;
    }
    if (run_wants(run, EVOLVE_ANIMATION_GIF)) {
        const value_range range = self->records.range;
        json_object_set_new(result, "animation_range", json_pack("[f, f]", range.lowest, range.highest));
    }
    return result;
}

static void destroy(void *state, job_run *run)
{
    evolve_state *const self = state;
    records_destroy(&self->records, run);
    world_destroy(&self->world);
}

const simulation EVOLVE_SIMULATION = {
    .kind = &EVOLVE_KIND,
    .state_size = sizeof(evolve_state),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
