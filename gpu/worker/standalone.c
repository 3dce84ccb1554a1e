#include "gpu/worker/standalone.h"

#include "gpu/kinds/simulations.h"
#include "gpu/runtime/runner.h"
#include "gpu/worker/task.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/sha256.h"
#include "protocol/job/dotted_key.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const double CHECKPOINT_SECONDS = 30;

/* Static for the signal handler. */
static job_slot lone_slot;

static void print_json(json_t *document)
{
    char *const text = json_write(document);
    puts(text);
    free(text);
    json_decref(document);
}

static bool open_device(device *hardware, const worker_options *chosen, const json_t *spec, failure *why)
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

static int run_and_print(const worker_options *chosen, const json_t *spec, const char *folder)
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

static bool check_digest(const json_t *reference, const char *key, const char *path, failure *why)
{
    const json_t *const recorded = json_object_get(reference, "sha256");
    if (recorded == NULL || json_is_null(recorded)) {
        return true;
    }
    if (!json_is_string(recorded)) {
        return fail(why, FAIL_INVALID, key, "the sha256 of %s must be a string of hex digits", key);
    }
    sha256_text found;
    failure unreadable;
    if (!sha256_of_file(path, NULL, NULL, &found, &unreadable)) {
        return fail(why, unreadable.code, key, "%s: %s", path, unreadable.detail);
    }
    return strcasecmp(found.text, json_string_value(recorded)) == 0 ||
           fail(why, FAIL_INVALID, key, "%s names a file with sha256 %s, but %s has %s", key,
                json_string_value(recorded), path, found.text);
}

/* To a spec, a file on this machine is an upload whose path the worker has been told. */
static bool attach_inputs(json_t *spec, json_t *paths, failure *why)
{
    const char *key = NULL;
    json_t *path = NULL;
    json_object_foreach (paths, key, path) {
        if (!check_digest(spec_get_dotted(spec, key), key, json_string_value(path), why)) {
            return false;
        }
        spec_set_dotted(spec, key, json_pack("{s:i}", "upload", 1));
    }
    return true;
}

int standalone_run(const worker_options *chosen, const char *spec_path, const char *folder)
{
    failure why = {0};
    json_t *const spec = json_read_file(spec_path, &why);
    device hardware;
    arbiter turns;
    arbiter_init(&turns);
    if (spec == NULL || !attach_inputs(spec, chosen->inputs, &why) ||
        !open_device(&hardware, chosen, spec, &why) || !job_slot_open(&lone_slot, &hardware, &turns, &why)) {
        fprintf(stderr, "gpusim-worker: %s\n", why.detail);
        json_decref(spec);
        return EXIT_USAGE;
    }

    const int status = run_and_print(chosen, spec, folder);
    job_slot_close(&lone_slot);
    json_decref(spec);
    return status;
}

int standalone_task(const char *folder, const char *index)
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
