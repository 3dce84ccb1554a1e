/* What to do about an error of sbatch, or about the reason that squeue gives for a pending job. */
#pragma once

#include <stdbool.h>

typedef enum {
    VERDICT_WAIT,        /* it will pass, or is no fault of this job's */
    VERDICT_RETRY,       /* nothing is sure, so the job is submitted again a few times */
    VERDICT_SHORTEN,     /* the job asks for more time than it may ever have */
    VERDICT_SHARED_TIME, /* it asks for more than is left of a group's minutes */
    VERDICT_OWN_LIMIT,   /* it cannot pass unless the account's other jobs are the cause */
    VERDICT_FAIL
} verdict;

verdict verdict_on_complaint(const char *complaint);
verdict verdict_on_reason(const char *reason);

/* Whether a smaller array might have been accepted. */
bool complaint_is_of_too_many(const char *complaint);
