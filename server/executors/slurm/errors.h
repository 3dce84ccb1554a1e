/* What to do about an error of sbatch, or about the reason that squeue gives for a pending job. */
#pragma once

#include <stdbool.h>

typedef enum {
    ACTION_WAIT,        /* it will pass, or is no fault of this job's */
    ACTION_RETRY,       /* nothing is sure, so the job is submitted again a few times */
    ACTION_SHORTEN,     /* the job asks for more time than it may ever have */
    ACTION_SHARED_TIME, /* it asks for more than is left of a group's minutes */
    ACTION_OWN_LIMIT,   /* it cannot pass unless the account's other jobs are the cause */
    ACTION_FAIL
} slurm_action;

slurm_action slurm_classify_error(const char *error_text);
slurm_action slurm_classify_reason(const char *reason);

/* Whether a smaller array might have been accepted. */
bool slurm_error_is_too_many_tasks(const char *error_text);
