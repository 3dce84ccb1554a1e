/* gpusim-worker: the daemon's child that owns a device, a task on a cluster, or one job by itself. */
#include "gpu/kinds/simulations.h"
#include "gpu/runtime/runner.h"
#include "gpu/worker/serve.h"
#include "gpu/worker/task.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/job/spec.h"

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    EXIT_USAGE = 2,
    EXIT_PARKED = 3
};

static const double CHECKPOINT_SECONDS = 30;

static const char USAGE[] =
    "Usage: gpusim-worker run SPEC FOLDER [--backend auto|cuda|cpu] [--device N] [--input KEY=PATH]...\n"
    "                         [--checkpoints FOLDER]\n"
    "\n"
    "Runs the job in the file SPEC without a daemon, as under a profiler. It writes the job's\n"
    "files into FOLDER and its outcome to standard output. --input gives a file parameter.\n"
    "\n"
    "With --checkpoints the job is saved now and then, and at SIGTERM, after which the exit\n"
    "status is 3. The same command goes on from there, provided that the spec gives its seed.\n"
    "\n"
    "  gpusim-worker run life.json out/ --input pattern=gun.rle\n";

typedef struct {
    backend type;
    int index;
    int streams;
    json_t *inputs;
    const char *checkpoints;
} options;

/* Of `run` and `task`, and static for the signal handler. */
static job_slot lone_slot;

static bool read_count(const char *text, int *count)
{
    whole_number number;
    const bool read =
        number_read_whole(text, &number) == NUMBER_OK && !number.negative && number.magnitude < 1024;
    *count = (int)number.magnitude;
    return read;
}

static bool read_backend(const char *text, backend *type)
{
    for (int i = 0; BACKEND_NAMES[i] != NULL; i++) {
        if (strcasecmp(text, BACKEND_NAMES[i]) == 0) {
            *type = (backend)i;
            return true;
        }
    }
    return false;
}

static bool read_input(const char *text, json_t *inputs)
{
    const char *const equals = strchr(text, '=');
    return equals != NULL &&
           json_object_setn_new(inputs, text, (size_t)(equals - text), json_string(equals + 1)) == 0;
}

static bool read_option(int option, options *chosen)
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
    case 'h':
        fputs(USAGE, stdout);
        exit(EXIT_SUCCESS);
    default:
        return false;
    }
}

static void print_json(json_t *document)
{
    char *const text = json_write(document);
    puts(text);
    free(text);
    json_decref(document);
}

static bool open_device(device *hardware, const options *chosen, const json_t *spec, failure *why)
{
    backend type = chosen->type;
    if (type == BACKEND_AUTO && json_string_at(spec, "backend") != NULL) {
        read_backend(json_string_at(spec, "backend"), &type);
    }
    if (type == BACKEND_AUTO) {
        type = device_count_gpus(why) > 0 ? BACKEND_CUDA : BACKEND_CPU;
    }
    return device_open(hardware, type, chosen->index, why);
}

/* A job that is alone never waits at the arbiter, which therefore needs no waking. */
static void park(int signal_number)
{
    (void)signal_number;
    lone_slot.interrupt = INTERRUPT_PARK;
}

static void park_at_sigterm(void)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = park, .sa_flags = SA_RESTART}, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a checkpoint that is too large to write must not end the job */
}

static int run_and_print(const options *chosen, const json_t *spec, const char *folder)
{
    /* A folder within the user's, so that removing it takes nothing else. */
    char *const checkpoints =
        chosen->checkpoints != NULL ? must_format("%s/checkpoint", chosen->checkpoints) : NULL;
    if (checkpoints != NULL) {
        park_at_sigterm();
    }
    const job_request request = {.spec = spec,
                                 .find_simulation = simulation_for,
                                 .inputs = chosen->inputs,
                                 .folder = folder,
                                 .checkpoints = checkpoints,
                                 .checkpoint_seconds = CHECKPOINT_SECONDS};
    failure why;
    json_t *const outcome = run_job(&lone_slot, &request, &why);
    const bool is_parked = strcmp(json_string_at(outcome, "state"), "queued") == 0;
    const bool has_result = !json_is_null(json_object_get(outcome, "result"));
    print_json(outcome);
    fflush(stdout);
    if (checkpoints != NULL && has_result) {
        folder_remove(checkpoints);
    }
    free(checkpoints);
    if (is_parked) {
        return EXIT_PARKED;
    }
    return why.code == FAIL_NONE ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_alone(const options *chosen, const char *spec_path, const char *folder)
{
    failure why = {0};
    json_t *const spec = json_read_file(spec_path, &why);
    device hardware;
    arbiter turns;
    arbiter_init(&turns);
    if (spec == NULL || !open_device(&hardware, chosen, spec, &why) ||
        !job_slot_open(&lone_slot, &hardware, &turns, &why)) {
        fprintf(stderr, "gpusim-worker: %s\n", why.detail);
        json_decref(spec);
        return EXIT_USAGE;
    }

    const char *key = NULL;
    json_t *path = NULL;
    json_object_foreach (chosen->inputs, key, path) {
        /* To a spec, a file on this machine is an upload whose path the worker has been told. */
        spec_set_dotted(spec, key, json_pack("{s:i}", "upload", 1));
    }
    const int status = run_and_print(chosen, spec, folder);
    job_slot_close(&lone_slot);
    json_decref(spec);
    return status;
}

static int run_task(const char *folder, const char *index)
{
    park_at_sigterm();
    failure why = {0};
    const task_ending ending = task_run(&lone_slot, folder, strtoll(index, NULL, 10), &why);
    if (ending == TASK_FAILED) {
        fprintf(stderr, "gpusim-worker: %s\n", why.detail);
        return EXIT_FAILURE;
    }
    return ending == TASK_PARKED ? EXIT_PARKED : EXIT_SUCCESS;
}

static int run_command(const options *chosen, int count, char **words)
{
    if (count == 1 && strcmp(words[0], "probe") == 0) {
        serve_probe();
    }
    if (count == 1 && strcmp(words[0], "serve") == 0 && chosen->type != BACKEND_AUTO) {
        serve(chosen->type, chosen->index, chosen->streams);
    }
    if (count == 3 && strcmp(words[0], "run") == 0) {
        return run_alone(chosen, words[1], words[2]);
    }
    if (count == 3 && strcmp(words[0], "task") == 0) {
        return run_task(words[1], words[2]);
    }
    fputs(USAGE, stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"backend", required_argument, NULL, 'b'},
        {"device", required_argument, NULL, 'd'},
        {"streams", required_argument, NULL, 's'},
        {"input", required_argument, NULL, 'i'},
        {"checkpoints", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    memory_take_over_json();
    options chosen = {.type = BACKEND_AUTO, .streams = 1, .inputs = json_object()};
    bool understood = true;
    for (int option = 0; understood && (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
        understood = read_option(option, &chosen);
    }
    const int status = run_command(&chosen, understood ? argc - optind : 0, argv + optind);
    json_decref(chosen.inputs);
    return status;
}
