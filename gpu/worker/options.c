#include "gpu/worker/options.h"

#include "protocol/base/number.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char WORKER_USAGE[] =
    "Usage: gpusim-worker run SPEC FOLDER [--backend auto|cuda|cpu] [--device N] [--input KEY=PATH]...\n"
    "                         [--checkpoints FOLDER] [--nvrtc auto|off|FILE] [--kernel-cache FOLDER]\n"
    "\n"
    "Runs the job in the file SPEC without a daemon, as under a profiler. It writes the job's\n"
    "files into FOLDER and its outcome to standard output. --input gives a file parameter,\n"
    "which must have the sha256 that the spec records for it, if any.\n"
    "\n"
    "With --checkpoints the job is saved now and then, and at SIGTERM, after which the exit\n"
    "status is 3. The same command goes on from there, provided that the spec gives its seed.\n"
    "\n"
    "--nvrtc is the library that compiles kernels for a job, and --kernel-cache is where they are\n"
    "kept (~/.cache/gpusimd/kernels).\n"
    "\n"
    "  gpusim-worker run life.json out/ --input pattern=gun.rle\n";

bool read_backend(const char *text, backend *type)
{
    for (int i = 0; BACKEND_NAMES[i] != NULL; i++) {
        if (strcasecmp(text, BACKEND_NAMES[i]) == 0) {
            *type = (backend)i;
            return true;
        }
    }
    return false;
}

static bool read_count(const char *text, int *count)
{
    whole_number number;
    const bool read =
        number_read_whole(text, &number) == NUMBER_OK && !number.negative && number.magnitude < 1024;
    *count = (int)number.magnitude;
    return read;
}

static bool read_input(const char *text, json_t *inputs)
{
    const char *const equals = strchr(text, '=');
    return equals != NULL &&
           json_object_setn_new(inputs, text, (size_t)(equals - text), json_string(equals + 1)) == 0;
}

static bool read_option(int option, worker_options *chosen)
{
    switch (option) {
    case 'b':
        return read_backend(optarg, &chosen->type);
    case 'd':
        return read_count(optarg, &chosen->index);
    case 's':
        return read_count(optarg, &chosen->streams);
    case 'i':
        return read_input(optarg, chosen->inputs);
    case 'c':
        chosen->checkpoints = optarg;
        return optarg[0] != '\0';
    case 'n':
        chosen->nvrtc = optarg;
        return optarg[0] != '\0';
    case 'k':
        chosen->kernel_cache = optarg;
        return optarg[0] != '\0';
    case 'h':
        fputs(WORKER_USAGE, stdout);
        exit(EXIT_SUCCESS);
    default:
        return false;
    }
}

bool worker_options_parse(worker_options *chosen, int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"backend", required_argument, NULL, 'b'},
        {"device", required_argument, NULL, 'd'},
        {"streams", required_argument, NULL, 's'},
        {"input", required_argument, NULL, 'i'},
        {"checkpoints", required_argument, NULL, 'c'},
        {"nvrtc", required_argument, NULL, 'n'},
        {"kernel-cache", required_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    *chosen = (worker_options){.type = BACKEND_AUTO, .streams = 1, .inputs = json_object()};
    for (int option = 0; (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
        if (!read_option(option, chosen)) {
            return false;
        }
    }
    return true;
}
