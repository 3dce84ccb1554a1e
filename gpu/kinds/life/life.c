/* `life` as a simulation, which hands each call to the mode that suits the spec. */
#include "gpu/kinds/life/life.h"

#include "gpu/kinds/life/modes.h"
#include "protocol/base/memory.h"
#include "protocol/kinds/life/cost.h"

#include <stdlib.h>

typedef struct {
    const simulation *mode;
    void *state;
} life_job;

static const simulation *mode_for(const life_spec *spec)
{
    if (spec->soups.origin == ABSENT) {
        return &LIFE_ONE_PATTERN;
    }
    return life_soups_run_together(spec) ? &LIFE_SOUPS_TOGETHER : &LIFE_SOUPS_IN_TURN;
}

static bool create(void *state, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    life_job *const job = state;
    job->mode = mode_for(spec);
    job->state = must_allocate(job->mode->state_size);
    run->work_unit = "cell updates";
    if (spec->transitions.has_history) {
        run_warn(run, "history_dropped", "%s was run as %s: odd states became live cells, and even ones dead",
                 spec->rule.value, spec->rule_name.text);
    }
    return job->mode->create(job->state, run);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    const life_job *const job = state;
    return job->mode->step(job->state, run, done, quota);
}

static bool record(void *state, job_run *run)
{
    const life_job *const job = state;
    return job->mode->record(job->state, run);
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    const life_job *const job = state;
    return job->mode->transfer(job->state, run, saved);
}

static json_t *finish(void *state, job_run *run)
{
    const life_job *const job = state;
    return job->mode->finish(job->state, run);
}

static void destroy(void *state, job_run *run)
{
    const life_job *const job = state;
    job->mode->destroy(job->state, run);
    free(job->state);
}

const simulation LIFE_SIMULATION = {
    .kind = &LIFE_KIND,
    .state_size = sizeof(life_job),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
