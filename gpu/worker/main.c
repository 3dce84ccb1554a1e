/* gpusim-worker: the daemon's child that owns a device, a task on a cluster, or one job by itself. */
#include "gpu/worker/options.h"
#include "gpu/worker/serve.h"
#include "gpu/worker/standalone.h"
#include "protocol/base/memory.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static int run_command(const worker_options *chosen, int count, char **words)
{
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
    const int status = run_command(&chosen, understood ? argc - optind : 0, argv + optind);
    json_decref(chosen.inputs);
    return status;
}
