/* The texts are those of Slurm's slurm_errno.c and job_state_reason.c. */
#include "server/executors/slurm/verdict.h"

#include "protocol/base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *pattern; /* for fnmatch */
    verdict meaning;
} rule;

/* In each table, the first rule that matches decides. */
static const rule ERRORS[] = {
    /* The controller is busy, away or closed to new jobs. */
    {"*Unexpected message received*", VERDICT_WAIT},
    {"*Unexpected missing socket*", VERDICT_WAIT},
    {"*Unable to contact*", VERDICT_WAIT},
    {"*Communication * failure*", VERDICT_WAIT},
    {"*Message * failure*", VERDICT_WAIT},
    {"*Connection re*", VERDICT_WAIT},
    {"*Transport endpoint*", VERDICT_WAIT},
    {"*Broken pipe*", VERDICT_WAIT},
    {"*timed out*", VERDICT_WAIT},
    {"*Zero Bytes*", VERDICT_WAIT},
    {"*zero length message*", VERDICT_WAIT},
    {"*Failed to send entire message*", VERDICT_WAIT},
    {"*Header lengths are longer*", VERDICT_WAIT},
    {"*authentication*", VERDICT_WAIT},
    {"*standby mode*", VERDICT_WAIT},
    {"*temporarily*", VERDICT_WAIT},
    {"*try again*", VERDICT_WAIT},
    {"*please retry*", VERDICT_WAIT},
    {"*I/O error*", VERDICT_WAIT},
    {"*MaxJobCount*", VERDICT_WAIT},
    {"*nodes are busy*", VERDICT_WAIT},
    {"*down, drained or reserved*", VERDICT_WAIT},
    {"*inactive or drain*", VERDICT_WAIT},
    {"*submissions disabled*", VERDICT_WAIT},

    {"*Requested time limit is invalid*", VERDICT_SHORTEN},
    {"*Invalid time-min specification*", VERDICT_SHORTEN},
    {"*Invalid job array specification*", VERDICT_OWN_LIMIT},

    {"*Invalid * specification*", VERDICT_FAIL},
    {"*Invalid * specified*", VERDICT_FAIL},
    {"*specification invalid*", VERDICT_FAIL},
    {"*No partition specified*", VERDICT_FAIL},
    {"*not permitted to use this partition*", VERDICT_FAIL},
    {"*node configuration is not available*", VERDICT_FAIL},
    {"*More processors requested than permitted*", VERDICT_FAIL},
    {"*Memory required by task is not available*", VERDICT_FAIL},
    {"*Requested reservation is invalid*", VERDICT_FAIL},
    {"*Access denied to requested reservation*", VERDICT_FAIL},

    /* From sbatch's own reading of its options. */
    {"*Invalid --*", VERDICT_FAIL},
    {"*unrecognized option*", VERDICT_FAIL},
    {"*option '*' is ambiguous*", VERDICT_FAIL},
    {"*option '*' * an argument*", VERDICT_FAIL},
    {"*mutually exclusive*", VERDICT_FAIL},
};

/* sbatch names the limit on a line before the error. Other jobs count only against limits on submitting. */
static const rule SUBMIT_LIMITS[] = {
    {"*GrpSubmit*", VERDICT_WAIT},
    {"*MaxSubmitJobsPerAccount*", VERDICT_WAIT},
    {"*MaxSubmit*", VERDICT_OWN_LIMIT},
};

static const rule POLICY_LIMITS[] = {
    {"*MaxWall*", VERDICT_SHORTEN},     {"*GrpWall*", VERDICT_SHORTEN}, {"*Minutes*", VERDICT_SHORTEN},
    {"*RunMins*", VERDICT_SHORTEN},     {"*QOS[GM]*", VERDICT_FAIL},    {"*Assoc[GM]*", VERDICT_FAIL},
    {"*Max*PerAccount*", VERDICT_FAIL},
};

/*
 * InvalidAccount is left to wait, since Slurm without accounting shows it for jobs that later run. So are
 * limits on a group, which other people's jobs may have reached.
 */
static const rule REASONS[] = {
    {"PartitionTimeLimit", VERDICT_SHORTEN},
    {"*MaxWallDurationPerJob*", VERDICT_SHORTEN},
    {"*Max*MinutesPerJob*", VERDICT_SHORTEN},

    {"*Grp*Minutes*", VERDICT_SHARED_TIME},
    {"*GrpWall*", VERDICT_SHARED_TIME},
    {"Max*RunMinsPer*", VERDICT_SHARED_TIME},

    {"*Max*PerJob*", VERDICT_FAIL},
    {"*Max*PerNode*", VERDICT_FAIL},
    {"QOSMin*", VERDICT_FAIL},
    {"MaxMemPerLimit", VERDICT_FAIL},
    {"BadConstraints", VERDICT_FAIL},
    {"QOSNotAllowed", VERDICT_FAIL},
    {"AccountNotAllowed", VERDICT_FAIL},
    {"*not permitted to use this partition*", VERDICT_FAIL},
    {"DependencyNeverSatisfied", VERDICT_FAIL},
    {"Reservation*Deleted", VERDICT_FAIL},

    {"QOSMax*PerUser*", VERDICT_OWN_LIMIT},
    {"AssocMaxJobsLimit", VERDICT_OWN_LIMIT},

    /* These may also show for a moment while an administrator changes the cluster. */
    {"PartitionConfig", VERDICT_OWN_LIMIT},
    {"PartitionNodeLimit", VERDICT_OWN_LIMIT},
    {"InvalidQOS", VERDICT_OWN_LIMIT},

    /* Slurm holds the job after a failed start, and never releases it. */
    {"*requeued?held", VERDICT_RETRY},
    {"JobHoldMaxRequeue", VERDICT_RETRY},
};

static verdict look_up(const rule *rules, size_t count, const char *text, verdict otherwise)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(rules[i].pattern, text, FNM_CASEFOLD) == 0) {
            return rules[i].meaning;
        }
    }
    return otherwise;
}

/* The part of a complaint that says why sbatch gave up. The caller frees it. */
static char *final_error(const char *complaint)
{
    /* What comes before is from earlier tries, or from a site's plugin, which may say anything. */
    const char *const conclusion = strstr(complaint, "Batch job submission failed");
    if (conclusion != NULL) {
        return must_copy(conclusion);
    }
    /* When each of several clusters has refused, sbatch goes on to blame the database, with a stale errno. */
    const char *const summary = strstr(complaint, "Can't run on any of the specified clusters");
    return summary != NULL ? must_format("%.*s", (int)(summary - complaint), complaint)
                           : must_copy(complaint);
}

verdict verdict_on_complaint(const char *complaint)
{
    char *const error = final_error(complaint);
    verdict found = look_up(ERRORS, COUNT_OF(ERRORS), error, VERDICT_RETRY);
    if (found == VERDICT_RETRY && strstr(error, "Job violates accounting/QOS policy") != NULL) {
        found = look_up(POLICY_LIMITS, COUNT_OF(POLICY_LIMITS), complaint, VERDICT_RETRY);
    }
    free(error);
    return look_up(SUBMIT_LIMITS, COUNT_OF(SUBMIT_LIMITS), complaint, found);
}

verdict verdict_on_reason(const char *reason)
{
    return look_up(REASONS, COUNT_OF(REASONS), reason, VERDICT_WAIT);
}

bool complaint_is_of_too_many(const char *complaint)
{
    return strstr(complaint, "MaxSubmit") != NULL || strstr(complaint, "GrpSubmit") != NULL ||
           strstr(complaint, "Invalid job array") != NULL;
}
