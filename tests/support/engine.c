#include "tests/support/engine.h"

#include "gpu/worker/runner.h"
#include "protocol/files.h"

typedef struct {
    device hardware;
    gate entrance;
    workplace place;
} bench;

static bench benches[DEVICE_BACKENDS];
static backend chosen;
static json_t *inputs;

static void open_bench(backend type)
{
    bench *const opened = &benches[type];
    failure why = {0};
    gate_init(&opened->entrance);
    cr_assert(device_open(&opened->hardware, type, 0, &why) &&
                  workplace_open(&opened->place, &opened->hardware, &opened->entrance, &why),
              "%s", why.detail);
}

void engine_open(backend type)
{
    failure why = {0};
    if (type == BACKEND_CUDA && device_count_gpus(&why) == 0) {
        cr_skip_test("%s", why.detail);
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

static uint64_t random_quota(void *context)
{
    return (uint64_t)random_size(*(const int64_t *)context);
}

static json_t *run_on(backend type, const char *spec, int64_t most_steps)
{
    const job_order order = {.spec = parsed(json_text_of("%s", spec)),
                             .inputs = inputs,
                             .folder = scratch_path("outputs"),
                             .choose_quota = most_steps > 0 ? random_quota : NULL,
                             .context = &most_steps};
    folder_remove(order.folder);
    failure why;
    return kept_json(run_job(&benches[type].place, &order, &why));
}

static json_t *done(json_t *outcome, const char *spec)
{
    cr_assert(json_is_null(at(outcome, "error")), "%s: %s", spec, string_at(outcome, "error.detail"));
    return outcome;
}

json_t *engine_run(const char *spec, int64_t most_steps)
{
    return done(run_on(chosen, spec, most_steps), spec);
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
