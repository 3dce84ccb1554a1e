#include "server/executors/slurm/cli.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/job/spec.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum {
    SPARE_MINUTES = 5
};

static const char CLUSTER_HEADING[] = "CLUSTER: ";

/* For the program itself, and for CUDA. */
static const int64_t BASE_MEBIBYTES[DEVICE_BACKENDS] = {[BACKEND_CUDA] = 1024, [BACKEND_CPU] = 256};

const char SLURM_SCRIPT[] = "#!/bin/sh\n"
                            "export OMP_NUM_THREADS=\"${SLURM_CPUS_PER_TASK:-1}\"\n"
                            "export GPUSIM_TASK=\"${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}\""
                            "\"${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}\"\n"
                            "exec \"$1\" task \"$2\" \"${SLURM_ARRAY_TASK_ID:-0}\" ${3:+\"$3\"}\n";

static void add_option(json_t *args, const char *name, const char *value)
{
    if (value != NULL) {
        json_array_append_new(args, json_sprintf("--%s=%s", name, value));
    }
}

static void add_number(json_t *args, const char *name, int64_t value)
{
    json_array_append_new(args, json_sprintf("--%s=%lld", name, (long long)value));
}

/* The value of the last `--name=value` in slurm_options, "" for a bare `--name`, or NULL. The caller frees
 * it. */
static char *option_value(const settings *chosen, const char *name)
{
    char *const options = must_copy(chosen->slurm_options);
    const char *found = NULL;
    for (char *rest = options; rest != NULL;) {
        char *value = strsep(&rest, " ");
        const char *const option = strsep(&value, "=");
        if (strncmp(option, "--", 2) == 0 && strcmp(option + 2, name) == 0) {
            found = value != NULL ? value : "";
        }
    }
    char *const copy = must_copy(found);
    free(options);
    return copy;
}

bool slurm_has_option(const settings *chosen, const char *name)
{
    char *const value = option_value(chosen, name);
    const bool is_given = value != NULL;
    free(value);
    return is_given;
}

/* The list that sbatch submits to, or NULL for the local cluster. The caller frees it. */
static char *cluster_list(const settings *chosen)
{
    char *list = option_value(chosen, "clusters");
    list = list != NULL ? list : option_value(chosen, "cluster");
    list = list != NULL ? list : must_copy(getenv("SLURM_CLUSTERS"));
    return list != NULL ? list : must_copy(getenv("SBATCH_CLUSTERS"));
}

bool slurm_has_several_clusters(const settings *chosen)
{
    char *const list = cluster_list(chosen);
    const bool has_several = list != NULL && strchr(list, ',') != NULL;
    free(list);
    return has_several;
}

bool slurm_validate_options(const settings *chosen, failure *why)
{
    static const char *const UNFIT[] = {"array", "help", "test-only", "usage", "version", "wait", "wrap"};
    for (size_t i = 0; i < COUNT_OF(UNFIT); i++) {
        if (slurm_has_option(chosen, UNFIT[i])) {
            return fail(why, FAIL_INVALID, NULL,
                        "slurm_options cannot have --%s, which would break every job", UNFIT[i]);
        }
    }
    char *const list = cluster_list(chosen);
    const bool is_named =
        list == NULL || (list[0] != '\0' && strcasecmp(list, "all") != 0 && text_is_utf8(list));
    free(list);
    return is_named || fail(why, FAIL_INVALID, NULL,
                            "Slurm's clusters must be named, as in --clusters=a,b, or the jobs of one "
                            "that is down would seem lost");
}

int slurm_minutes_for(double seconds)
{
    return (int)fmin(ceil(seconds / 60) + SPARE_MINUTES, SLURM_MAX_MINUTES);
}

int slurm_minutes_below(int minutes)
{
    enum {
        HOUR = 60,
        DAY = 24 * HOUR
    };
    static const int USUAL_LIMITS[] = {
        SLURM_MAX_MINUTES, 14 * DAY, 7 * DAY, 3 * DAY, 2 * DAY, DAY, 12 * HOUR, 8 * HOUR, 4 * HOUR,
        2 * HOUR,          HOUR,     30,      15,      10,      5,   2,         1};
    for (size_t i = 0; i < COUNT_OF(USUAL_LIMITS); i++) {
        if (USUAL_LIMITS[i] < minutes) {
            return USUAL_LIMITS[i];
        }
    }
    return 0;
}

/* Slurm refuses --mem beside --mem-per-cpu or --mem-per-gpu, and a --time-min above --time. */
static void add_request(json_t *args, const settings *chosen, const slurm_request *request)
{
    add_option(args, "partition", chosen->slurm_partition);
    add_option(args, "account", chosen->slurm_account);
    add_option(args, "gres", request->type == BACKEND_CUDA ? chosen->slurm_gres : NULL);
    add_number(args, "cpus-per-task", chosen->slurm_cpus);
    if (!slurm_has_option(chosen, "mem-per-cpu") && !slurm_has_option(chosen, "mem-per-gpu")) {
        add_number(args, "mem",
                   BASE_MEBIBYTES[request->type] + divide_up(request->memory_bytes / 4 * 5, 1 << 20));
    }
    add_number(args, "time", request->minutes);
    if (request->minutes > SLURM_MIN_TURN_MINUTES && !slurm_has_option(chosen, "time")) {
        add_number(args, "time-min", SLURM_MIN_TURN_MINUTES);
    }
    add_number(args, "nice", MAX_PRIORITY - request->priority);
}

/* Of two options that conflict the later wins, so the administrator's come before those that must hold. */
json_t *slurm_sbatch_args(const settings *chosen, const slurm_batch *batch)
{
    json_t *const args = json_pack("[s, s, s, s]", "sbatch", "--nodes=1", "--ntasks=1", "--requeue");
    add_request(args, chosen, &batch->request);
    for (const char *rest = chosen->slurm_options; rest != NULL && *rest != '\0'; rest += strspn(rest, " ")) {
        const size_t length = strcspn(rest, " ");
        json_array_append_new(args, json_stringn(rest, length));
        rest += length;
    }
    json_array_append_new(args, json_string("--parsable"));
    add_option(args, "job-name", batch->name);
    add_option(args, "chdir", batch->folder);
    add_option(args, "output", batch->tasks > 0 ? "%a.log" : "0.log");
    if (batch->tasks > 0) {
        json_array_append_new(args, json_sprintf("--array=0-%d", batch->tasks - 1));
    }
    json_array_append_new(args, json_string(batch->script));
    json_array_append_new(args, json_string(chosen->worker));
    json_array_append_new(args, json_string(batch->folder));
    add_option(args, "nvrtc", chosen->nvrtc);
    return args;
}

json_t *slurm_scancel_args(const settings *chosen, const char *cluster_name)
{
    json_t *const args = json_pack("[s]", "scancel");
    char *const list = cluster_list(chosen);
    add_option(args, "clusters", cluster_name[0] != '\0' ? cluster_name : list);
    free(list);
    return args;
}

/* scontrol takes one cluster only. If another has a lower limit on arrays, its refusal shrinks them. */
json_t *slurm_show_config_args(const settings *chosen)
{
    json_t *const args = json_pack("[s]", "scontrol");
    char *const list = cluster_list(chosen);
    char *rest = list;
    add_option(args, "clusters", strsep(&rest, ","));
    free(list);
    json_array_append_new(args, json_string("show"));
    json_array_append_new(args, json_string("config"));
    return args;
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

static slurm_stage stage_from_state(const char *state)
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

/* With its headings, which alone say which cluster a row is from. */
json_t *slurm_squeue_args(const settings *chosen)
{
    char *const user = option_value(chosen, "uid");
    char *const list = cluster_list(chosen);
    json_t *const args = json_pack("[s, o, s, s, s, s]", "squeue",
                                   user != NULL ? json_sprintf("--user=%s", user) : json_string("--me"),
                                   "--all", "--states=all", "--array", "--format=%j|%i|%T|%P|%r");
    add_option(args, "clusters", list);
    free(list);
    free(user);
    return args;
}

bool slurm_validate_listing(const settings *chosen, const char *output, failure *why)
{
    if (!slurm_has_several_clusters(chosen)) {
        return true;
    }
    char *const list = cluster_list(chosen);
    bool is_whole = true;
    for (char *rest = list; is_whole && rest != NULL;) {
        const char *const name = strsep(&rest, ",");
        char *const heading = must_format("%s%s\n", CLUSTER_HEADING, name);
        is_whole = name[0] == '\0' || strcasestr(output, heading) != NULL ||
                   fail(why, FAIL_UNAVAILABLE, NULL, "the cluster %s is down, or unknown to Slurm", name);
        free(heading);
    }
    free(list);
    return is_whole;
}

bool slurm_take_row(char **output, slurm_row *row)
{
    for (char *line = strsep(output, "\n"); line != NULL; line = strsep(output, "\n")) {
        if (strncmp(line, CLUSTER_HEADING, strlen(CLUSTER_HEADING)) == 0 && strchr(line, '|') == NULL) {
            row->cluster_name = line + strlen(CLUSTER_HEADING);
            continue;
        }
        row->name = strsep(&line, "|");
        row->id = strsep(&line, "|");
        row->state = strsep(&line, "|");
        const char *const partitions = strsep(&line, "|");
        if (line == NULL || !isdigit((unsigned char)row->id[0])) {
            continue;
        }
        const char *const index = strchr(row->id, '_');
        row->task = index != NULL ? (int)lesser(strtol(index + 1, NULL, 10), INT_MAX) : 0;
        row->reason = strcmp(line, "None") != 0 ? line : NULL;
        row->has_several_partitions = strchr(partitions, ',') != NULL;
        row->stage = stage_from_state(row->state);
        if (row->stage == SLURM_FAILED && strcmp(line, "BadConstraints") == 0) {
            row->stage = SLURM_IMPOSSIBLE;
        }
        return true;
    }
    return false;
}
