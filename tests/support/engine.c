#include "tests/support/engine.h"

#include "gpu/kinds/simulations.h"
#include "protocol/base/files.h"

typedef struct {
    device hardware;
    arbiter turns;
    job_slot slot;
} bench;

static bench benches[DEVICE_BACKENDS];
static backend chosen;
static json_t *inputs;

static void open_bench(backend type)
{
    bench *const opened = &benches[type];
    failure why = {0};
    arbiter_init(&opened->turns);
    cr_assert(device_open(&opened->hardware, type, 0, &why) &&
                  job_slot_open(&opened->slot, &opened->hardware, &opened->turns, &why),
              "%s", why.detail);
}

void engine_open(backend type)
{
    failure why = {0};
    if (type == BACKEND_CUDA && device_count_gpus(&why) == 0) {
        skip_without_gpu(why.detail);
    }
    open_bench(BACKEND_CPU);
    if (type != BACKEND_CPU) {
        open_bench(type);
    }
    chosen = type;
}

bool engine_is_gpu(void)
{
    return chosen == BACKEND_CUDA;
}

int engine_cpu_threads(void)
{
    return benches[BACKEND_CPU].hardware.processors;
}

device_stream *engine_stream(void)
{
    return &benches[chosen].slot.streams[1];
}

static uint64_t random_quota(void *context)
{
    return (uint64_t)random_size(*(const int64_t *)context);
}

static json_t *run_request(job_slot *slot, const char *spec, job_request request)
{
    request.spec = parsed(json_text_of("%s", spec));
    request.inputs = inputs;
    request.find_simulation = request.find_simulation != NULL ? request.find_simulation : simulation_for;
    request.folder = scratch_path("outputs");
    folder_remove(request.folder);
    failure why;
    return kept_json(run_job(slot, &request, &why));
}

static json_t *run_on(backend type, const char *spec, int64_t max_steps)
{
    const job_request request = {.choose_quota = max_steps > 0 ? random_quota : NULL, .context = &max_steps};
    return run_request(&benches[type].slot, spec, request);
}

static job_slot *slot_of(const attempt *plan)
{
    return &benches[plan->is_on_cpu ? BACKEND_CPU : chosen].slot;
}

static uint64_t begin_slice(void *context)
{
    attempt *const plan = context;
    const bool is_saved = plan->awaits_checkpoint && exists(text_of("%s/state", plan->checkpoints));
    if (plan->awaits_checkpoint && !is_saved) {
        pause_briefly("a checkpoint");
    }
    if (++plan->slices == plan->interrupt_in || is_saved) {
        slot_of(plan)->interrupt = (int)plan->interrupt;
    }
    return random_quota(&plan->max_steps);
}

static bool is_slice_to_save(void *context)
{
    const attempt *const plan = context;
    return plan->slices == plan->saves_after;
}

static void note_progress(void *context, progress_report report)
{
    attempt *const plan = context;
    if (plan->slices == 0) {
        cr_assert(report.compute_seconds == 0, "the seconds reported are not this attempt's own");
        plan->progress_at_start = report.progress;
    }
}

static resource_grant grant_within_limit(void *context, resource_request request)
{
    attempt *const plan = context;
    const int64_t limit = plan->limits[request.type];
    if (limit > 0 && request.bytes > limit) {
        return resource_grant_from_json(parsed("{\"refusal\": \"it is over the limit\"}"), request.type);
    }
    plan->max_asked[request.type] = request.bytes;
    return (resource_grant){.bytes = request.bytes};
}

json_t *engine_attempt(const char *spec, attempt *plan)
{
    const job_request request = {.checkpoints = plan->checkpoints,
                                 .find_simulation = plan->find_simulation,
                                 .memory_bytes = plan->memory_bytes,
                                 .park_grace_seconds = plan->park_grace_seconds,
                                 .on_progress = note_progress,
                                 .ask_for_memory = plan->is_counted ? grant_within_limit : NULL,
                                 .ask_for_disk = plan->is_counted ? grant_within_limit : NULL,
                                 .choose_quota = begin_slice,
                                 .choose_to_save = plan->awaits_checkpoint ? NULL : is_slice_to_save,
                                 .context = plan};
    job_slot *const slot = slot_of(plan);
    slot->interrupt =
        plan->interrupt_in == 0 && !plan->awaits_checkpoint ? (int)plan->interrupt : INTERRUPT_NONE;
    json_t *const outcome = run_request(slot, spec, request);
    slot->interrupt = INTERRUPT_NONE;
    return outcome;
}

static json_t *done(json_t *outcome, const char *spec)
{
    cr_assert(json_is_null(at(outcome, "error")), "%s: %s", spec, string_at(outcome, "error.detail"));
    return outcome;
}

json_t *engine_run(const char *spec, int64_t max_steps)
{
    return done(run_on(chosen, spec, max_steps), spec);
}

json_t *engine_try(const char *spec)
{
    return run_on(chosen, spec, 0);
}

json_t *engine_run_on_cpu(const char *spec)
{
    return done(run_on(BACKEND_CPU, spec, 0), spec);
}

void engine_give_file(const char *key, const char *path)
{
    inputs = inputs != NULL ? inputs : kept_json(json_object());
    json_object_set_new(inputs, key, json_string(path));
}

blob engine_file(const char *name)
{
    return read_whole(scratch_path(text_of("outputs/%s", name)));
}
