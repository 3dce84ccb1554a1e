#include "server/slurm/dialect.h"

#include "protocol/memory.h"
#include "protocol/portable.h"
#include "protocol/spec.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum {
    SPARE_MINUTES = 5,
    /* A longer job may be given less than it asks for, and goes on from its checkpoint. */
    LEAST_TURN_MINUTES = 60,
    MOST_MINUTES = 30 * 24 * 60
};

/* For the program itself, and for CUDA. */
static const int64_t OWN_MEBIBYTES[DEVICE_BACKENDS] = {[BACKEND_CUDA] = 1024, [BACKEND_CPU] = 256};

const char SLURM_SCRIPT[] = "#!/bin/sh\n"
                            "export OMP_NUM_THREADS=\"${SLURM_CPUS_PER_TASK:-1}\"\n"
                            "export GPUSIM_TASK=\"${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}\""
                            "\"${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}\"\n"
                            "exec \"$1\" task \"$2\" \"${SLURM_ARRAY_TASK_ID:-0}\"\n";

static void add_option(json_t *words, const char *name, const char *value)
{
    if (value != NULL) {
        json_array_append_new(words, json_sprintf("--%s=%s", name, value));
    }
}

static void add_number(json_t *words, const char *name, int64_t value)
{
    json_array_append_new(words, json_sprintf("--%s=%lld", name, (long long)value));
}

static bool has_option(const settings *chosen, const char *beginning)
{
    return chosen->slurm_options != NULL && strstr(chosen->slurm_options, beginning) != NULL;
}

/* Slurm refuses --mem beside --mem-per-cpu or --mem-per-gpu, and a --time-min above --time. */
static void add_request(json_t *words, const settings *chosen, const slurm_request *request)
{
    const int64_t minutes = (int64_t)fmin(ceil(request->seconds / 60) + SPARE_MINUTES, MOST_MINUTES);
    add_option(words, "partition", chosen->slurm_partition);
    add_option(words, "account", chosen->slurm_account);
    add_option(words, "gres", request->type == BACKEND_CUDA ? chosen->slurm_gres : NULL);
    add_number(words, "cpus-per-task", chosen->slurm_cpus);
    if (!has_option(chosen, "--mem-per-")) {
        add_number(words, "mem",
                   OWN_MEBIBYTES[request->type] + divide_up(request->memory_bytes / 4 * 5, 1 << 20));
    }
    add_number(words, "time", minutes);
    if (minutes > LEAST_TURN_MINUTES && !has_option(chosen, "--time=")) {
        add_number(words, "time-min", LEAST_TURN_MINUTES);
    }
    add_number(words, "nice", MOST_PRIORITY - request->priority);
}

/* Of two options that conflict the later wins, so the administrator's come before those that must hold. */
json_t *slurm_sbatch_words(const settings *chosen, const slurm_batch *batch)
{
    json_t *const words = json_pack("[s, s, s, s]", "sbatch", "--nodes=1", "--ntasks=1", "--requeue");
    add_request(words, chosen, &batch->request);
    for (const char *rest = chosen->slurm_options; rest != NULL && *rest != '\0'; rest += strspn(rest, " ")) {
        const size_t length = strcspn(rest, " ");
        json_array_append_new(words, json_stringn(rest, length));
        rest += length;
    }
    json_array_append_new(words, json_string("--parsable"));
    add_option(words, "job-name", batch->name);
    add_option(words, "chdir", batch->folder);
    add_option(words, "output", batch->tasks > 0 ? "%a.log" : "0.log");
    if (batch->tasks > 0) {
        json_array_append_new(words, json_sprintf("--array=0-%d", batch->tasks - 1));
    }
    json_array_append_new(words, json_string(batch->script));
    json_array_append_new(words, json_string(chosen->worker));
    json_array_append_new(words, json_string(batch->folder));
    return words;
}

bool slurm_says_too_many(const char *complaint)
{
    return strstr(complaint, "MaxSubmit") != NULL || strstr(complaint, "GrpSubmit") != NULL;
}

bool slurm_says_later(const char *complaint)
{
    static const char *const SIGNS[] = {
        "Unable to contact", "timed out", "Zero Bytes",        "Connection re",        "Communication",
        "temporarily",       "standby",   "try again",         "please retry",         "I/O error",
        "authentic",         "Munge",     "inactive or drain", "submissions disabled",
    };
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        if (strcasestr(complaint, SIGNS[i]) != NULL) {
            return true;
        }
    }
    return slurm_says_too_many(complaint);
}

static int64_t number_after(const char *text, const char *label, int64_t otherwise)
{
    const char *const found = strcasestr(text, label);
    if (found == NULL) {
        return otherwise;
    }
    const char *const rest = found + strlen(label);
    return strtol(rest + strspn(rest, " ="), NULL, 10);
}

int slurm_array_limit(const char *configuration)
{
    return (int)lesser(number_after(configuration, "\nMaxArraySize", 0),
                       number_after(configuration, "max_array_tasks", INT_MAX));
}

static slurm_stage stage_named(const char *state)
{
    static const struct {
        const char *state;
        slurm_stage stage;
    } STAGES[] = {
        {"PENDING", SLURM_PENDING},     {"REQUEUE_HOLD", SLURM_PENDING},
        {"COMPLETED", SLURM_COMPLETED}, {"CANCELLED", SLURM_CANCELLED},
        {"TIMEOUT", SLURM_TIMEOUT},     {"OUT_OF_MEMORY", SLURM_OUT_OF_MEMORY},
        {"PREEMPTED", SLURM_DISPLACED}, {"NODE_FAIL", SLURM_DISPLACED},
        {"BOOT_FAIL", SLURM_DISPLACED}, {"FAILED", SLURM_FAILED},
        {"DEADLINE", SLURM_FAILED},
    };
    for (size_t i = 0; i < COUNT_OF(STAGES); i++) {
        if (strcmp(state, STAGES[i].state) == 0) {
            return STAGES[i].stage;
        }
    }
    return SLURM_ACTIVE; /* which is safe for a state that is not known here */
}

json_t *slurm_squeue_words(void)
{
    return json_pack("[s, s, s, s, s, s, s]", "squeue", "--me", "--all", "--states=all", "--array",
                     "--noheader", "--format=%j|%i|%T|%r");
}

bool slurm_take_row(char **output, slurm_row *row)
{
    for (char *line = strsep(output, "\n"); line != NULL; line = strsep(output, "\n")) {
        row->name = strsep(&line, "|");
        row->id = strsep(&line, "|");
        row->state = strsep(&line, "|");
        if (line != NULL) {
            const char *const index = strchr(row->id, '_');
            row->task = index != NULL ? (int)lesser(strtol(index + 1, NULL, 10), INT_MAX) : 0;
            row->reason = strcmp(line, "None") != 0 ? line : NULL;
            row->stage = stage_named(row->state);
            if (row->stage == SLURM_FAILED && strcmp(line, "BadConstraints") == 0) {
                row->stage = SLURM_IMPOSSIBLE;
            }
            return true;
        }
    }
    return false;
}
