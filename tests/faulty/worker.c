/*
 * The registry of kinds for a worker that only tests use. It takes the place of gpu/kinds/simulations.c, and
 * has just two. In `pi`, a job named "trap" breaks the device and one named "hang" never ends its slice. One
 * named "greedy" finds no memory the first time, and one named "glutton" never does. One named "slow set-up"
 * or "slow output" stays in that phase until it is stopped.
 *
 * While $GPUSIM_CRAWL is set, `life` takes ten generations a second, unless it has gone on from a checkpoint.
 * So a job that ends at once when it is resumed can be interrupted, however fast the machine.
 */
#include "gpu/kinds/life/life.h"
#include "gpu/kinds/pi/pi.h"
#include "gpu/kinds/simulations.h"
#include "tests/faulty/kernel.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_named(const job_run *run, const char *name)
{
    return run->spec->name.value != NULL && strcmp(run->spec->name.value, name) == 0;
}

static void break_device(device_stream *stream)
{
#ifdef GPUSIM_CUDA
    if (stream->owner->type == BACKEND_CUDA) {
        launch_illegal_access(stream);
        return;
    }
#endif
    (void)stream;
    raise(SIGKILL);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    if (is_named(run, "trap")) {
        break_device(run->stream);
    }
    while (is_named(run, "hang")) {
        pause();
    }
    return PI_SIMULATION.step(state, run, done, quota);
}

static bool linger_if_named(job_run *run, const char *name)
{
    while (is_named(run, name)) {
        if (!run_keep_going(run)) {
            return false;
        }
        usleep(5000);
    }
    return true;
}

static bool create(void *state, job_run *run)
{
    static atomic_flag has_refused = ATOMIC_FLAG_INIT;
    if (is_named(run, "glutton") || (is_named(run, "greedy") && !atomic_flag_test_and_set(&has_refused))) {
        return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL, "there is no memory for it");
    }
    return linger_if_named(run, "slow set-up") && PI_SIMULATION.create(state, run);
}

static json_t *finish(void *state, job_run *run)
{
    return linger_if_named(run, "slow output") ? PI_SIMULATION.finish(state, run) : NULL;
}

static _Thread_local bool crawls;

static uint64_t step_or_crawl(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    if (done == 0) {
        crawls = getenv("GPUSIM_CRAWL") != NULL;
    }
    if (crawls) {
        usleep(100000);
    }
    return LIFE_SIMULATION.step(state, run, done, crawls ? 1 : quota);
}

static bool create_life(void *state, job_run *run)
{
    crawls = false;
    return LIFE_SIMULATION.create(state, run);
}

static simulation faulty;
static simulation crawling;

__attribute__((constructor)) static void set_up(void)
{
    faulty = PI_SIMULATION;
    faulty.create = create;
    faulty.step = step;
    faulty.finish = finish;
    crawling = LIFE_SIMULATION;
    crawling.create = create_life;
    crawling.step = step_or_crawl;
}

const simulation *simulation_for(const job_kind *kind)
{
    return kind == crawling.kind ? &crawling : &faulty;
}
