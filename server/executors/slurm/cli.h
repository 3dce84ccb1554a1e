/* The arguments of Slurm's programs, none of which is a user's text, and the parsing of their output. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/job/backend.h"
#include "server/base/settings.h"

/* What each task of a submission asks for. */
typedef struct {
    backend type;
    int priority;
    int64_t memory_bytes; /* of the host */
    int minutes;
} slurm_request;

typedef struct {
    const char *name;
    const char *folder;
    const char *script;
    int tasks; /* of its array, or 0 for a plain job */
    slurm_request request;
} slurm_batch;

/* Refuses the options that would make it impossible to track jobs. */
bool slurm_validate_options(const settings *chosen, failure *why);

/* Whether slurm_options has this one, which is named without its dashes. */
bool slurm_has_option(const settings *chosen, const char *name);
bool slurm_has_several_clusters(const settings *chosen);

enum {
    /* A longer job may be given less than it asks for, and goes on from its checkpoint. */
    SLURM_MIN_TURN_MINUTES = 60,
    SLURM_MAX_MINUTES = 30 * 24 * 60
};

/* The time limit to ask for, for this much work. */
int slurm_minutes_for(double seconds);

/* The longest time limit below this one that a site is likely to have set, or 0. */
int slurm_minutes_below(int minutes);

/* Each of the commands is a list of strings. */
json_t *slurm_sbatch_args(const settings *chosen, const slurm_batch *batch);

/* Without the ids. `cluster_name` is empty unless Slurm has named the tasks' cluster. */
json_t *slurm_scancel_args(const settings *chosen, const char *cluster_name);

json_t *slurm_show_config_args(const settings *chosen);

extern const char SLURM_SCRIPT[];

/* From `scontrol show config`: the most tasks of an array, or 0 if there are no arrays. */
int slurm_array_limit(const char *configuration);

typedef enum {
    SLURM_PENDING,
    SLURM_ACTIVE, /* it has a node, or is leaving it */
    SLURM_COMPLETED,
    SLURM_CANCELLED,
    SLURM_TIMEOUT,
    SLURM_OUT_OF_MEMORY,
    SLURM_DISPLACED,  /* by no fault of its own */
    SLURM_IMPOSSIBLE, /* it was accepted, but no node could ever run it */
    SLURM_FAILED
} slurm_stage;

typedef struct {
    const char *cluster_name; /* or NULL */
    const char *name;
    const char *id; /* "12", or "12_3" in an array */
    int task;
    const char *state;
    const char *reason;          /* or NULL */
    bool has_several_partitions; /* so the reason may hold in only one of them */
    slurm_stage stage;
} slurm_row;

/* It lists every task of the daemon's account, the lately ended too. */
json_t *slurm_squeue_args(const settings *chosen);

/* Of several clusters, squeue passes over one that is down and succeeds. This fails, naming it. */
bool slurm_validate_listing(const settings *chosen, const char *output, failure *why);

/* Parses the next row of squeue's output, in place. Start with a zeroed row, and keep it. False at the end.
 */
bool slurm_take_row(char **output, slurm_row *row);
