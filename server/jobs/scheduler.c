#include "server/jobs/scheduler.h"

#include "protocol/base/portable.h"

#include <math.h>

/* A job younger than this may well be about to end. */
static const double MIN_RUN_SECONDS = 0.5;

/* A turn is longer for a large job, so that saving and restoring it stays a small part. */
static const double BYTES_PER_TURN_SECOND = 20e6;

void scheduler_init(scheduler *self, double turn_seconds)
{
    *self = (scheduler){.turn_seconds = turn_seconds};
    for (int type = 0; type < DEVICE_BACKENDS; type++) {
        TAILQ_INIT(&self->suspects[type]);
    }
}

void scheduler_add_share(scheduler *self, share *added, backend type)
{
    *added = (share){.type = type};
    for (int rank = 0; rank < PRIORITIES; rank++) {
        TAILQ_INIT(&added->queues[false][rank]);
        TAILQ_INIT(&added->queues[true][rank]);
    }
    SLIST_INSERT_HEAD(&self->shares[type], added, link);
}

static sched_list *list_of(scheduler *self, const sched_entry *waiting)
{
    if (waiting->is_suspect) {
        return &self->suspects[waiting->share->type];
    }
    return &waiting->share->queues[waiting->small][MAX_PRIORITY - waiting->priority];
}

static bool is_active(const share *one)
{
    return one->waiting > 0 || one->running > 0;
}

/* A user who was idle starts at the lowest virtual time of the active users, with neither credit nor debt. */
static void catch_up(const scheduler *self, share *returning)
{
    double minimum = INFINITY;
    const share *other = NULL;
    SLIST_FOREACH (other, &self->shares[returning->type], link) {
        minimum = is_active(other) ? fmin(minimum, other->virtual_time) : minimum;
    }
    returning->virtual_time = isinf(minimum) ? returning->virtual_time : minimum;
}

void scheduler_add(scheduler *self, sched_entry *waiting, bool has_run, double now)
{
    if (!has_run && !is_active(waiting->share)) {
        catch_up(self, waiting->share);
    }
    waiting->share->waiting++;
    waiting->since = now;
    waiting->is_stopping = false;

    /* An isolated job goes before other suspects, so that it finds the new worker idle. */
    sched_list *const list = list_of(self, waiting);
    if (waiting->is_suspect ? waiting->is_isolated : has_run) {
        TAILQ_INSERT_HEAD(list, waiting, link);
    } else {
        TAILQ_INSERT_TAIL(list, waiting, link);
    }
}

void scheduler_remove(scheduler *self, sched_entry *waiting)
{
    waiting->share->waiting--;
    TAILQ_REMOVE(list_of(self, waiting), waiting, link);
}

int64_t scheduler_largest_memory(const device_load *loads, int count, backend type)
{
    int64_t largest = 0;
    for (const device_load *load = loads; load < loads + count; load++) {
        if (load->type == type && load->memory_limit == 0 && !load->is_unusable) {
            return 0;
        }
        if (load->type == type && load->memory_limit > largest) {
            largest = load->memory_limit;
        }
    }
    return largest;
}

int64_t scheduler_host_memory(const device_load *loads, int count)
{
    int64_t total = 0;
    for (const device_load *load = loads; load < loads + count; load++) {
        total += load->type == BACKEND_CPU ? load->memory_limit : 0;
    }
    return total;
}

/* --- Starting --- */

/* What a device's choice of a job depends on, beyond its own load. */
typedef struct {
    int64_t largest;   /* memory of a device of its type */
    int64_t host_free; /* unlimited while nothing is reserved, so that no job waits for more than there is */
} memory_bounds;

static int64_t reserved_on_host(const device_load *loads, int count)
{
    int64_t reserved = 0;
    for (const device_load *load = loads; load < loads + count; load++) {
        reserved += load->type == BACKEND_CPU ? load->memory_reserved : load->host_reserved;
    }
    return reserved;
}

static memory_bounds memory_bounds_of(const device_load *loads, int count, backend type)
{
    const int64_t reserved = reserved_on_host(loads, count);
    const int64_t total = scheduler_host_memory(loads, count);
    return (memory_bounds){scheduler_largest_memory(loads, count, type),
                           reserved > 0 && total > 0 ? greater(total - reserved, 0) : INT64_MAX};
}

static bool has_stream_for(const sched_entry *waiting, const device_load *load)
{
    return load->large < (waiting->small || load->streams == 1 ? load->streams : load->streams - 1);
}

/*
 * Whether a small job would probably keep the last stream for long: its user has a job on the device that has
 * overrun, or an exclusive one behind which it would wait.
 */
static bool would_hold_last_stream(const sched_entry *waiting, const device_load *load)
{
    if (!waiting->small || load->busy < load->streams - 1) {
        return false;
    }
    for (int stream = 0; stream < load->streams; stream++) {
        const sched_entry *const other = load->running[stream];
        if (other != NULL && other->share == waiting->share && other->priority >= waiting->priority &&
            (other->has_overrun || (other->is_exclusive && waiting->is_exclusive))) {
            return true;
        }
    }
    return false;
}

/* The extra depends on the device's size, not its load, so a busy moment cannot slow a job's whole run. */
static int64_t reservation_on(const sched_entry *waiting, const device_load *load)
{
    return waiting->memory_bytes +
           cost_grant_extra(waiting->extra_bytes, load->memory_available - waiting->memory_bytes);
}

static bool has_memory_for(const sched_entry *waiting, const device_load *load)
{
    return load->memory_reserved + reservation_on(waiting, load) <= load->memory_available;
}

static bool has_host_memory_for(const sched_entry *waiting, const device_load *load, memory_bounds bounds)
{
    return (load->type == BACKEND_CPU ? reservation_on(waiting, load) : waiting->host_bytes) <=
           bounds.host_free;
}

static bool can_start(const sched_entry *waiting, const device_load *load, memory_bounds bounds)
{
    if (bounds.largest > 0 && waiting->memory_bytes > bounds.largest) {
        return true;
    }
    return has_stream_for(waiting, load) && !would_hold_last_stream(waiting, load) &&
           (!waiting->is_isolated || load->busy == 0) && has_memory_for(waiting, load) &&
           has_host_memory_for(waiting, load, bounds);
}

/* Whether it would fit beside those of its user's jobs that it cannot displace. */
static bool could_fit(const sched_entry *waiting, const device_load *load)
{
    int64_t needed = reservation_on(waiting, load);
    for (int stream = 0; stream < load->streams; stream++) {
        const sched_entry *const other = load->running[stream];
        if (other != NULL && other->share == waiting->share && other->priority >= waiting->priority) {
            needed += other->reserved_bytes;
        }
    }
    return needed <= load->memory_available;
}

static bool is_overdue(const scheduler *self, const sched_entry *waiting, double now)
{
    return now - waiting->since >= self->turn_seconds;
}

sched_entry *scheduler_peek(const share *one, bool small)
{
    for (int rank = 0; rank < PRIORITIES && one->waiting > 0; rank++) {
        if (!TAILQ_EMPTY(&one->queues[small][rank])) {
            return TAILQ_FIRST(&one->queues[small][rank]);
        }
    }
    return NULL;
}

static bool goes_before(const sched_entry *one, const sched_entry *other)
{
    const share *const mine = one->share;
    const share *const theirs = other->share;
    if (mine == theirs) {
        return one->priority != other->priority ? one->priority > other->priority : one->id < other->id;
    }
    if (one->small || other->small) {
        return mine->last_start != theirs->last_start ? mine->last_start < theirs->last_start
                                                      : one->id < other->id;
    }
    if (mine->large != theirs->large) {
        return mine->large < theirs->large;
    }
    return mine->virtual_time != theirs->virtual_time ? mine->virtual_time < theirs->virtual_time
                                                      : one->id < other->id;
}

/* Either may be NULL. */
static sched_entry *earlier_of(sched_entry *one, sched_entry *other)
{
    return other == NULL || (one != NULL && goes_before(one, other)) ? one : other;
}

static sched_entry *pick_for(const scheduler *self, const device_load *load, memory_bounds bounds, double now)
{
    if (!load->ready || load->busy == load->streams || load->isolated > 0) {
        return NULL;
    }
    sched_entry *const suspect = TAILQ_FIRST(&self->suspects[load->type]);
    if (suspect != NULL && load->suspects == 0 && can_start(suspect, load, bounds)) {
        return suspect;
    }
    sched_entry *small = NULL;
    sched_entry *large = NULL; /* or an overdue one, which holds up those after it */
    const share *one = NULL;
    SLIST_FOREACH (one, &self->shares[load->type], link) {
        sched_entry *const first_small = scheduler_peek(one, true);
        sched_entry *const first_large = load->suspects == 0 ? scheduler_peek(one, false) : NULL;
        if (first_small != NULL && can_start(first_small, load, bounds)) {
            small = earlier_of(first_small, small);
        }
        if (first_large != NULL && (can_start(first_large, load, bounds) ||
                                    (is_overdue(self, first_large, now) && could_fit(first_large, load)))) {
            large = earlier_of(first_large, large);
        }
    }
    return earlier_of(small, large != NULL && can_start(large, load, bounds) ? large : NULL);
}

sched_entry *scheduler_pick(const scheduler *self, const device_load *loads, int count, double now,
                            int *device)
{
    sched_entry *picked = NULL;
    for (int i = 0; i < count; i++) {
        if (picked != NULL && loads[i].busy >= loads[*device].busy) {
            continue;
        }
        sched_entry *const candidate =
            pick_for(self, &loads[i], memory_bounds_of(loads, count, loads[i].type), now);
        if (candidate != NULL) {
            picked = candidate;
            *device = i;
        }
    }
    return picked;
}

static obstacle obstacle_on(const sched_entry *waiting, const device_load *load, memory_bounds bounds)
{
    const bool is_too_small = load->memory_limit > 0 && load->memory_limit < waiting->memory_bytes;
    const bool fits_none = bounds.largest > 0 && bounds.largest < waiting->memory_bytes;
    if (load->type != waiting->share->type || load->is_unusable || (is_too_small && !fits_none)) {
        return OBSTACLE_NO_DEVICE;
    }
    if (!load->ready) {
        return OBSTACLE_DEVICE_DOWN;
    }
    if (fits_none) {
        return OBSTACLE_TURN; /* at which it fails */
    }
    if (load->memory_available < waiting->memory_bytes) {
        return OBSTACLE_EXTERNAL_MEMORY;
    }
    if (!has_memory_for(waiting, load) || !has_host_memory_for(waiting, load, bounds)) {
        return OBSTACLE_RESERVED_MEMORY;
    }
    return load->suspects > 0 ? OBSTACLE_SUSPECT : OBSTACLE_TURN;
}

obstacle scheduler_find_obstacle(const sched_entry *waiting, const device_load *loads, int count, int *device)
{
    const memory_bounds bounds = memory_bounds_of(loads, count, waiting->share->type);
    obstacle nearest = OBSTACLE_NO_DEVICE;
    for (int i = 0; i < count; i++) {
        const obstacle here = obstacle_on(waiting, &loads[i], bounds);
        if (here > nearest) {
            nearest = here;
            *device = i;
        }
    }
    return nearest;
}

/* --- Parking --- */

static bool must_yield(const scheduler *self, const sched_entry *running, const sched_entry *waiting,
                       double now)
{
    const share *const holder = running->share;
    const share *const contender = waiting->share;
    const double age = now - running->since;
    if (running->small || age < MIN_RUN_SECONDS) {
        return false;
    }
    if (holder == contender) {
        return running->priority < waiting->priority;
    }
    const double turn = fmax(self->turn_seconds, (double)running->memory_bytes / BYTES_PER_TURN_SECOND);
    return holder->large >= contender->large + 2 ||
           (contender->large == 0 && age >= turn && holder->virtual_time > contender->virtual_time);
}

/* Of the running jobs that must yield, the one that would be the last to start. */
static sched_entry *pick_victim(const scheduler *self, const device_load *load, const sched_entry *waiting,
                                double now)
{
    if (would_hold_last_stream(waiting, load)) {
        return NULL;
    }
    const bool lacks_memory = !has_memory_for(waiting, load);
    if (lacks_memory ? !is_overdue(self, waiting, now) || !could_fit(waiting, load)
                     : has_stream_for(waiting, load)) {
        return NULL;
    }
    sched_entry *chosen = NULL;
    for (int stream = 0; stream < load->streams; stream++) {
        sched_entry *const running = load->running[stream];
        if (running != NULL && must_yield(self, running, waiting, now) &&
            (chosen == NULL || goes_before(chosen, running))) {
            chosen = running;
        }
    }
    return chosen;
}

/* Room is made one job at a time, since one may be enough. */
static bool is_making_room(const device_load *loads, int count, backend type)
{
    for (const device_load *load = loads; load < loads + count; load++) {
        for (int stream = 0; load->type == type && stream < load->streams; stream++) {
            if (load->running[stream] != NULL && load->running[stream]->is_stopping) {
                return true;
            }
        }
    }
    return false;
}

static bool has_others_small_job(const scheduler *self, const share *holder, const device_load *load)
{
    const share *one = NULL;
    SLIST_FOREACH (one, &self->shares[load->type], link) {
        const sched_entry *const first = one != holder ? scheduler_peek(one, true) : NULL;
        if (first != NULL && has_memory_for(first, load) && !would_hold_last_stream(first, load)) {
            return true;
        }
    }
    return false;
}

/* Of the jobs that started as small and are in another user's way, the one with the least work to lose. */
static sched_entry *pick_overrunning_victim(const scheduler *self, const device_load *load)
{
    sched_entry *latest = NULL;
    for (int stream = 0; load->large == load->streams && stream < load->streams; stream++) {
        sched_entry *const running = load->running[stream];
        if (running->started_small && running->is_stopping) {
            return NULL;
        }
        if (running->started_small && (latest == NULL || running->since >= latest->since) &&
            has_others_small_job(self, running->share, load)) {
            latest = running;
        }
    }
    return latest;
}

sched_entry *scheduler_pick_to_park(const scheduler *self, const device_load *loads, int count, double now)
{
    for (const device_load *load = loads; load < loads + count; load++) {
        sched_entry *const overrunning = load->suspects == 0 ? pick_overrunning_victim(self, load) : NULL;
        if (overrunning != NULL) {
            return overrunning;
        }
        if (load->large == 0 || load->suspects > 0 || is_making_room(loads, count, load->type)) {
            continue;
        }
        const share *one = NULL;
        SLIST_FOREACH (one, &self->shares[load->type], link) {
            for (int small = 0; small < 2; small++) {
                const sched_entry *const first = scheduler_peek(one, small);
                sched_entry *const yielding = first != NULL ? pick_victim(self, load, first, now) : NULL;
                if (yielding != NULL) {
                    return yielding;
                }
            }
        }
    }
    return NULL;
}

/* --- Accounting --- */

static void account(device_load *load, const sched_entry *running, int sign)
{
    const int large = running->small ? 0 : sign;
    running->share->running += sign;
    running->share->large += large;
    load->busy += sign;
    load->large += large;
    load->suspects += running->is_suspect ? sign : 0;
    load->isolated += running->is_isolated ? sign : 0;
    load->memory_reserved += sign * running->reserved_bytes;
    load->host_reserved += sign * running->host_bytes;
}

int scheduler_start(scheduler *self, sched_entry *waiting, device_load *load, double now)
{
    scheduler_remove(self, waiting);
    waiting->since = now;
    waiting->started_small = waiting->small;
    waiting->reserved_bytes = reservation_on(waiting, load);
    waiting->share->last_start = ++self->starts;
    int stream = 0;
    while (load->running[stream] != NULL) {
        stream++;
    }
    load->running[stream] = waiting;
    account(load, waiting, 1);
    return stream;
}

void scheduler_release(device_load *load, int stream)
{
    account(load, load->running[stream], -1);
    load->running[stream] = NULL;
}

int64_t scheduler_spare_host_memory(const device_load *loads, int count)
{
    const int64_t total = scheduler_host_memory(loads, count);
    return total > 0 ? greater(total - reserved_on_host(loads, count), 0) : INT64_MAX;
}

int64_t scheduler_spare_memory(const device_load *loads, int count, int device)
{
    const device_load *const load = &loads[device];
    const int64_t spare = greater(load->memory_available - load->memory_reserved, 0);
    return load->type == BACKEND_CPU ? lesser(spare, scheduler_spare_host_memory(loads, count)) : spare;
}

void scheduler_grow(device_load *load, int stream, int64_t bytes, int64_t host_bytes)
{
    sched_entry *const running = load->running[stream];
    account(load, running, -1);
    running->reserved_bytes += bytes;
    running->host_bytes += host_bytes;
    account(load, running, 1);
}

void scheduler_mark_overrun(device_load *load, int stream)
{
    sched_entry *const running = load->running[stream];
    account(load, running, -1);
    running->small = false;
    running->has_overrun = true;
    account(load, running, 1);
}

void scheduler_clear_suspect(device_load *load, int stream)
{
    sched_entry *const running = load->running[stream];
    account(load, running, -1);
    running->is_suspect = false;
    running->is_isolated = false;
    account(load, running, 1);
}
