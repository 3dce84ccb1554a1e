#include "server/executors/slurm/packing.h"

#include "protocol/base/clock.h"
#include "protocol/base/portable.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_JOBS = 10000,             /* in a submission */
    MEMORY_MARGIN_BYTES = 1 << 28 /* differences below this do not split an array */
};

static const double OVERHEAD_SECONDS = 0.05; /* for each job, to write its files */
static const double ESTIMATE_MARGIN = 10;

/* A lowered time limit expires after this long, in case the site has raised its limit. */
static const double TIME_LIMIT_TTL_SECONDS = 24 * 3600;

static int64_t room_for(const cluster *self, const share *fair_share)
{
    return self->settings->slurm_max_tasks - fair_share->running;
}

/* An array waits for some room, so that it is not sent a task at a time. */
bool packing_has_room(const cluster *self, const job *first)
{
    const int64_t wanted = first->parent != NULL ? self->settings->slurm_max_tasks / 4 : 0;
    return room_for(self, first->entry.share) > wanted;
}

job *packing_choose(const cluster *self)
{
    job *chosen = NULL;
    for (backend type = 0; type < DEVICE_BACKENDS; type++) {
        const share *one = NULL;
        SLIST_FOREACH (one, &self->jobs->scheduler.shares[type], link) {
            job *const first = (job *)scheduler_peek(one, false);
            if (first != NULL && packing_has_room(self, first) &&
                (chosen == NULL || one->running < chosen->entry.share->running)) {
                chosen = first;
            }
        }
    }
    return chosen;
}

static int64_t host_bytes_of(const job *one)
{
    return one->entry.share->type == BACKEND_CPU ? one->entry.memory_bytes : one->entry.host_bytes;
}

/* A job that has outlasted its estimate is given twice what it has had. */
static double seconds_to_ask(const job *one)
{
    const double likely =
        fmax(ESTIMATE_MARGIN * (one->estimated_seconds + OVERHEAD_SECONDS), 2 * one->earlier_seconds);
    return one->timeout > 0 ? fmin(likely, fmax(one->timeout - one->earlier_seconds, 0)) : likely;
}

static int max_minutes(const cluster *self, backend type)
{
    const time_limit *const known = &self->time_limits[type];
    const bool holds = known->minutes > 0 && clock_seconds() - known->lowered_at < TIME_LIMIT_TTL_SECONDS;
    return holds ? known->minutes : SLURM_MAX_MINUTES;
}

/* If even the shortest time is refused, time was not the cause, and the inferred limit is dropped. */
bool packing_lower_time_limit(cluster *self, const slurm_submission *refused)
{
    const backend type = refused->share->type;
    const int lower = (int)lesser(slurm_minutes_below(refused->request.minutes), max_minutes(self, type));
    self->time_limits[type] = (time_limit){lower, clock_seconds()};
    return lower > 0;
}

/* An array's tasks all ask for the same resources. Ids must rise, since the store returns jobs in that order.
 */
static bool can_share_array(const job *first, const job *last, const job *next)
{
    const int64_t bytes = host_bytes_of(first) + MEMORY_MARGIN_BYTES;
    const int64_t next_bytes = host_bytes_of(next) + MEMORY_MARGIN_BYTES;
    return first->parent != NULL && next->parent == first->parent && next->entry.id > last->entry.id &&
           next->entry.priority == first->entry.priority && next_bytes <= 2 * bytes &&
           bytes <= 2 * next_bytes;
}

static slurm_submission *create_submission(cluster *self, const job *first)
{
    uint64_t unique = 0;
    uv_random(NULL, NULL, &unique, sizeof unique, 0, NULL);
    char name[sizeof((slurm_submission){0}).name];
    snprintf(name, sizeof name, "gpusim-%" PRId64 "-%016" PRIx64,
             (first->parent != NULL ? first->parent : first)->entry.id, unique);
    return cluster_add_submission(self, name, first->entry.share);
}

slurm_submission *packing_gather(cluster *self, job *first)
{
    share *const fair_share = first->entry.share;
    slurm_submission *const made = create_submission(self, first);
    made->is_array = first->parent != NULL && self->array_limit > 0;
    made->request = (slurm_request){.type = fair_share->type, .priority = first->entry.priority};
    made->sent_at = INFINITY;
    const int64_t max_tasks = made->is_array ? lesser(lesser(self->array_limit, self->array_backoff_limit),
                                                      room_for(self, fair_share))
                                             : 1;

    int index = 0;
    double estimated = 0; /* these two are sums over the task at `index` */
    double asked = 0;
    double longest = 0;
    job *next = first;
    for (int count = 0; count < MAX_JOBS; count++) {
        const double seconds = next->estimated_seconds + OVERHEAD_SECONDS;
        if (estimated > 0 && estimated + seconds > self->settings->slurm_pack) {
            estimated = asked = 0;
            if (++index == max_tasks) {
                break;
            }
        }
        estimated += seconds;
        asked += seconds_to_ask(next);
        longest = fmax(longest, asked);
        made->request.memory_bytes = greater(made->request.memory_bytes, host_bytes_of(next));
        slurm_submission_add_job(made, index, next);

        const job *const last = next;
        next = (job *)scheduler_peek(fair_share, false);
        if (next == NULL || !can_share_array(first, last, next)) {
            break;
        }
    }
    made->request.minutes = (int)lesser(slurm_minutes_for(longest), max_minutes(self, fair_share->type));
    return made;
}
