/* What is said to Slurm's programs, and what their answers mean. Nothing that a user wrote is among it. */
#pragma once

#include "protocol/backend.h"
#include "server/settings.h"

/* What each task of a submission asks for. */
typedef struct {
    backend type;
    int priority;
    int64_t memory_bytes; /* of the host */
    double seconds;
} slurm_request;

typedef struct {
    const char *name;
    const char *folder;
    const char *script;
    int tasks; /* of its array, or 0 for a plain job */
    slurm_request request;
} slurm_batch;

/* A list of strings. */
json_t *slurm_sbatch_words(const settings *chosen, const slurm_batch *batch);

extern const char SLURM_SCRIPT[];

/* Whether a complaint of sbatch says only that the job cannot be taken now. */
bool slurm_says_later(const char *complaint);

/* Whether that is for a limit on submitted jobs. */
bool slurm_says_too_many(const char *complaint);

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
    const char *name;
    const char *id; /* "12", or "12_3" in an array */
    int task;
    const char *state;
    const char *reason; /* or NULL */
    slurm_stage stage;
} slurm_row;

/* It lists every task of the daemon's account, the lately ended too. */
json_t *slurm_squeue_words(void);

/* Cuts the next row out of its output. False at the end. */
bool slurm_take_row(char **output, slurm_row *row);
