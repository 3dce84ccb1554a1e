/* The texts are those of Slurm's slurm_errno.c and job_state_reason.c. */
#include "server/executors/slurm/errors.h"

#include "protocol/base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *pattern; /* for fnmatch */
    slurm_action meaning;
} rule;

/* In each table, the first rule that matches decides. */
static const rule ERRORS[] = {
    /* The controller is busy, away or closed to new jobs. */
    {"*Unexpected message received*", ACTION_WAIT},
    {"*Unexpected missing socket*", ACTION_WAIT},
    {"*Unable to contact*", ACTION_WAIT},
    {"*Communication * failure*", ACTION_WAIT},
    {"*Message * failure*", ACTION_WAIT},
    {"*Connection re*", ACTION_WAIT},
    {"*Transport endpoint*", ACTION_WAIT},
    {"*Broken pipe*", ACTION_WAIT},
    {"*timed out*", ACTION_WAIT},
    {"*Zero Bytes*", ACTION_WAIT},
    {"*zero length message*", ACTION_WAIT},
    {"*Failed to send entire message*", ACTION_WAIT},
    {"*Header lengths are longer*", ACTION_WAIT},
    {"*authentication*", ACTION_WAIT},
    {"*standby mode*", ACTION_WAIT},
    {"*temporarily*", ACTION_WAIT},
    {"*try again*", ACTION_WAIT},
    {"*please retry*", ACTION_WAIT},
    {"*I/O error*", ACTION_WAIT},
    {"*MaxJobCount*", ACTION_WAIT},
    {"*nodes are busy*", ACTION_WAIT},
    {"*down, drained or reserved*", ACTION_WAIT},
    {"*inactive or drain*", ACTION_WAIT},
    {"*submissions disabled*", ACTION_WAIT},

    {"*Requested time limit is invalid*", ACTION_SHORTEN},
    {"*Invalid time-min specification*", ACTION_SHORTEN},
    {"*Invalid job array specification*", ACTION_OWN_LIMIT},

    {"*Invalid * specification*", ACTION_FAIL},
    {"*Invalid * specified*", ACTION_FAIL},
    {"*specification invalid*", ACTION_FAIL},
    {"*No partition specified*", ACTION_FAIL},
    {"*not permitted to use this partition*", ACTION_FAIL},
    {"*node configuration is not available*", ACTION_FAIL},
    {"*More processors requested than permitted*", ACTION_FAIL},
    {"*Memory required by task is not available*", ACTION_FAIL},
    {"*Requested reservation is invalid*", ACTION_FAIL},
    {"*Access denied to requested reservation*", ACTION_FAIL},

    /* From sbatch's own reading of its options. */
    {"*Invalid --*", ACTION_FAIL},
    {"*unrecognized option*", ACTION_FAIL},
    {"*option '*' is ambiguous*", ACTION_FAIL},
    {"*option '*' * an argument*", ACTION_FAIL},
    {"*mutually exclusive*", ACTION_FAIL},
};

/* sbatch names the limit on a line before the error. Other jobs count only against limits on submitting. */
static const rule SUBMIT_LIMITS[] = {
    {"*GrpSubmit*", ACTION_WAIT},
    {"*MaxSubmitJobsPerAccount*", ACTION_WAIT},
    {"*MaxSubmit*", ACTION_OWN_LIMIT},
};

static const rule POLICY_LIMITS[] = {
    {"*MaxWall*", ACTION_SHORTEN},     {"*GrpWall*", ACTION_SHORTEN}, {"*Minutes*", ACTION_SHORTEN},
    {"*RunMins*", ACTION_SHORTEN},     {"*QOS[GM]*", ACTION_FAIL},    {"*Assoc[GM]*", ACTION_FAIL},
    {"*Max*PerAccount*", ACTION_FAIL},
};

/*
 * InvalidAccount is left to wait, since Slurm without accounting shows it for jobs that later run. So are
 * limits on a group, which other people's jobs may have reached.
 */
static const rule REASONS[] = {
    {"PartitionTimeLimit", ACTION_SHORTEN},
    {"*MaxWallDurationPerJob*", ACTION_SHORTEN},
    {"*Max*MinutesPerJob*", ACTION_SHORTEN},

    {"*Grp*Minutes*", ACTION_SHARED_TIME},
    {"*GrpWall*", ACTION_SHARED_TIME},
    {"Max*RunMinsPer*", ACTION_SHARED_TIME},

    {"*Max*PerJob*", ACTION_FAIL},
    {"*Max*PerNode*", ACTION_FAIL},
    {"QOSMin*", ACTION_FAIL},
    {"MaxMemPerLimit", ACTION_FAIL},
    {"BadConstraints", ACTION_FAIL},
    {"QOSNotAllowed", ACTION_FAIL},
    {"AccountNotAllowed", ACTION_FAIL},
    {"*not permitted to use this partition*", ACTION_FAIL},
    {"DependencyNeverSatisfied", ACTION_FAIL},
    {"Reservation*Deleted", ACTION_FAIL},

    {"QOSMax*PerUser*", ACTION_OWN_LIMIT},
    {"AssocMaxJobsLimit", ACTION_OWN_LIMIT},

    /* These may also show for a moment while an administrator changes the cluster. */
    {"PartitionConfig", ACTION_OWN_LIMIT},
    {"PartitionNodeLimit", ACTION_OWN_LIMIT},
    {"InvalidQOS", ACTION_OWN_LIMIT},

    /* Slurm holds the job after a failed start, and never releases it. */
    {"*requeued?held", ACTION_RETRY},
    {"JobHoldMaxRequeue", ACTION_RETRY},
};

static slurm_action look_up(const rule *rules, size_t count, const char *text, slurm_action otherwise)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(rules[i].pattern, text, FNM_CASEFOLD) == 0) {
            return rules[i].meaning;
        }
    }
    return otherwise;
}

/* The part of its output that says why sbatch gave up. The caller frees it. */
static char *final_error(const char *error_text)
{
    /* What comes before is from earlier tries, or from a site's plugin, which may say anything. */
    const char *const conclusion = strstr(error_text, "Batch job submission failed");
    if (conclusion != NULL) {
        return must_copy(conclusion);
    }
    /* When each of several clusters has refused, sbatch goes on to blame the database, with a stale errno. */
    const char *const summary = strstr(error_text, "Can't run on any of the specified clusters");
    return summary != NULL ? must_format("%.*s", (int)(summary - error_text), error_text)
                           : must_copy(error_text);
}

slurm_action slurm_classify_error(const char *error_text)
{
    char *const error = final_error(error_text);
    slurm_action found = look_up(ERRORS, COUNT_OF(ERRORS), error, ACTION_RETRY);
    if (found == ACTION_RETRY && strstr(error, "Job violates accounting/QOS policy") != NULL) {
        found = look_up(POLICY_LIMITS, COUNT_OF(POLICY_LIMITS), error_text, ACTION_RETRY);
    }
    free(error);
    return look_up(SUBMIT_LIMITS, COUNT_OF(SUBMIT_LIMITS), error_text, found);
}

slurm_action slurm_classify_reason(const char *reason)
{
    return look_up(REASONS, COUNT_OF(REASONS), reason, ACTION_WAIT);
}

bool slurm_error_is_too_many_tasks(const char *error_text)
{
    return strstr(error_text, "MaxSubmit") != NULL || strstr(error_text, "GrpSubmit") != NULL ||
           strstr(error_text, "Invalid job array") != NULL;
}
