#include "server/base/job_state.h"

#include <stddef.h>
#include <strings.h>

const char *const JOB_STATE_NAMES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

job_state job_state_named(const char *name)
{
    job_state state = JOB_QUEUED;
    while (state < JOB_STATES && strcasecmp(JOB_STATE_NAMES[state], name) != 0) {
        state++;
    }
    return state;
}
