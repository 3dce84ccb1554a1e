/* gpusim-worker: the daemon's child that owns a device, a task on a cluster, or one job by itself. */
#include "gpu/device/compiler/compiler.h"
#include "gpu/device/compiler/nvrtc.h"
#include "gpu/worker/options.h"
#include "gpu/worker/serve.h"
#include "gpu/worker/standalone.h"
#include "protocol/base/memory.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NULL for an account without a home. */
static const char *default_kernel_cache(void)
{
    static char path[PATH_MAX];
    const char *const caches = getenv("XDG_CACHE_HOME");
    const char *const home = getenv("HOME");
    if (caches != NULL && *caches == '/') {
        snprintf(path, sizeof path, "%s/gpusimd/kernels", caches);
    } else if (home != NULL && *home == '/') {
        snprintf(path, sizeof path, "%s/.cache/gpusimd/kernels", home);
    }
    return *path != '\0' ? path : NULL;
}

static void configure_compiler(const worker_options *chosen)
{
    const char *const nvrtc = chosen->nvrtc != NULL ? chosen->nvrtc : getenv("GPUSIM_NVRTC");
    compiler_configure(&(compiler_settings){
        .program = "/proc/self/exe", /* which stays this build when an upgrade replaces the file */
        .nvrtc = nvrtc != NULL && *nvrtc != '\0' ? nvrtc : "auto",
        .cache = chosen->kernel_cache != NULL ? chosen->kernel_cache : default_kernel_cache(),
        .is_eager = getenv("GPUSIM_ALWAYS_COMPILE") != NULL,
    });
}

static int run_command(const worker_options *chosen, int count, char **words)
{
    if (count == 1 && strcmp(words[0], "compile") == 0) {
        nvrtc_serve();
    }
    if (count == 1 && strcmp(words[0], "probe") == 0) {
        serve_probe();
    }
    if (count == 1 && strcmp(words[0], "serve") == 0 && chosen->type != BACKEND_AUTO) {
        serve(chosen->type, chosen->index, chosen->streams);
    }
    if (count == 3 && strcmp(words[0], "run") == 0) {
        return standalone_run(chosen, words[1], words[2]);
    }
    if (count == 3 && strcmp(words[0], "task") == 0) {
        return standalone_task(words[1], words[2]);
    }
    fputs(WORKER_USAGE, stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    memory_take_over_json();
    worker_options chosen;
    const bool understood = worker_options_parse(&chosen, argc, argv);
    configure_compiler(&chosen);
    const int status = run_command(&chosen, understood ? argc - optind : 0, argv + optind);
    json_decref(chosen.inputs);
    return status;
}
