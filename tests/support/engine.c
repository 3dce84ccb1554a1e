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
    json_t *const outcome = kept_json(run_job(&benches[type].place, &order, &why));
    cr_assert(why.code == FAIL_NONE, "%s: %s", spec, why.detail);
    return outcome;
}

json_t *engine_run(const char *spec, int64_t most_steps)
{
    return run_on(chosen, spec, most_steps);
}

json_t *engine_run_on_cpu(const char *spec)
{
    return run_on(BACKEND_CPU, spec, 0);
}

void engine_give_file(const char *key, const char *path)
{
    inputs = kept_json(json_pack("{s:s}", key, path));
}

blob engine_file(const char *name)
{
    return read_whole(scratch_path(text_of("outputs/%s", name)));
}
