#include "server/jobs/scheduler.h"

#include "protocol/base/portable.h"

#include <math.h>

/* A job younger than this may well be about to end. */
static const double MIN_RUN_SECONDS = 0.5;

/* A turn is longer for a large job, so that saving and restoring it stays a small part. */
static const double BYTES_FOR_A_SECONDS_TURN = 20e6;

void scheduler_init(scheduler *self, double turn_seconds)
{
    *self = (scheduler){.turn_seconds = turn_seconds};
    for (int type = 0; type < DEVICE_BACKENDS; type++) {
        TAILQ_INIT(&self->suspects[type]);
    }
}

void scheduler_enrol(scheduler *self, share *added, backend type)
{
    *added = (share){.type = type};
    for (int rank = 0; rank < PRIORITIES; rank++) {
        TAILQ_INIT(&added->lines[false][rank]);
        TAILQ_INIT(&added->lines[true][rank]);
    }
    SLIST_INSERT_HEAD(&self->shares[type], added, link);
}

static ticket_line *line_of(scheduler *self, const ticket *waiting)
{
    if (waiting->suspect) {
        return &self->suspects[waiting->owner->type];
    }
    return &waiting->owner->lines[waiting->small][MAX_PRIORITY - waiting->priority];
}

static bool is_active(const share *one)
{
    return one->waiting > 0 || one->running > 0;
}

/* A user who comes back starts level with the hindmost of the others, with neither credit nor debt. */
static void catch_up(const scheduler *self, share *returning)
{
    double hindmost = INFINITY;
    const share *other = NULL;
    SLIST_FOREACH (other, &self->shares[returning->type], link) {
        hindmost = is_active(other) ? fmin(hindmost, other->clock) : hindmost;
    }
    returning->clock = isinf(hindmost) ? returning->clock : hindmost;
}

void scheduler_add(scheduler *self, ticket *waiting, bool has_run, double now)
{
    if (!has_run && !is_active(waiting->owner)) {
        catch_up(self, waiting->owner);
    }
    waiting->owner->waiting++;
    waiting->since = now;
    waiting->is_leaving = false;

    /* One on its last trial is the first suspect, so that it finds the new worker idle. */
    ticket_line *const line = line_of(self, waiting);
    if (waiting->suspect ? waiting->strikes > 0 : has_run) {
        TAILQ_INSERT_HEAD(line, waiting, link);
    } else {
        TAILQ_INSERT_TAIL(line, waiting, link);
    }
}

void scheduler_remove(scheduler *self, ticket *waiting)
{
    waiting->owner->waiting--;
    TAILQ_REMOVE(line_of(self, waiting), waiting, link);
}

int64_t largest_memory(const device_load *loads, int count, backend type)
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

int64_t host_memory(const device_load *loads, int count)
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
} surroundings;

static int64_t reserved_on_host(const device_load *loads, int count)
{
    int64_t reserved = 0;
    for (const device_load *load = loads; load < loads + count; load++) {
        reserved += load->type == BACKEND_CPU ? load->memory_reserved : load->host_reserved;
    }
    return reserved;
}

static surroundings surroundings_of(const device_load *loads, int count, backend type)
{
    const int64_t reserved = reserved_on_host(loads, count);
    const int64_t total = host_memory(loads, count);
    return (surroundings){largest_memory(loads, count, type),
                          reserved > 0 && total > 0 ? greater(total - reserved, 0) : INT64_MAX};
}

static bool has_stream_for(const ticket *waiting, const device_load *load)
{
    return load->large < (waiting->small || load->streams == 1 ? load->streams : load->streams - 1);
}

/*
 * Whether a small job would probably keep the last stream for long: its user has a job on the device that has
 * overrun, or an exclusive one behind which it would wait.
 */
static bool would_hold_last_stream(const ticket *waiting, const device_load *load)
{
    if (!waiting->small || load->busy < load->streams - 1) {
        return false;
    }
    for (int stream = 0; stream < load->streams; stream++) {
        const ticket *const other = load->running[stream];
        if (other != NULL && other->owner == waiting->owner && other->priority >= waiting->priority &&
            (other->has_overrun || (other->is_exclusive && waiting->is_exclusive))) {
            return true;
        }
    }
    return false;
}

/* It follows the device's size and not the other jobs, so that a busy moment cannot slow a job for good. */
static int64_t reservation_on(const ticket *waiting, const device_load *load)
{
    return waiting->memory_bytes +
           cost_grant_extra(waiting->extra_bytes, load->memory_available - waiting->memory_bytes);
}

static bool has_memory_for(const ticket *waiting, const device_load *load)
{
    return load->memory_reserved + reservation_on(waiting, load) <= load->memory_available;
}

static bool has_host_memory_for(const ticket *waiting, const device_load *load, surroundings around)
{
    return (load->type == BACKEND_CPU ? reservation_on(waiting, load) : waiting->host_bytes) <=
           around.host_free;
}

static bool can_start(const ticket *waiting, const device_load *load, surroundings around)
{
    if (around.largest > 0 && waiting->memory_bytes > around.largest) {
        return true;
    }
    return has_stream_for(waiting, load) && !would_hold_last_stream(waiting, load) &&
           (waiting->strikes == 0 || load->busy == 0) && has_memory_for(waiting, load) &&
           has_host_memory_for(waiting, load, around);
}

/* Whether it would fit beside those of its user's jobs that it cannot displace. */
static bool could_fit(const ticket *waiting, const device_load *load)
{
    int64_t needed = reservation_on(waiting, load);
    for (int stream = 0; stream < load->streams; stream++) {
        const ticket *const other = load->running[stream];
        if (other != NULL && other->owner == waiting->owner && other->priority >= waiting->priority) {
            needed += other->reserved_bytes;
        }
    }
    return needed <= load->memory_available;
}

static bool is_overdue(const scheduler *self, const ticket *waiting, double now)
{
    return now - waiting->since >= self->turn_seconds;
}

ticket *scheduler_first_of(const share *one, bool small)
{
    for (int rank = 0; rank < PRIORITIES && one->waiting > 0; rank++) {
        if (!TAILQ_EMPTY(&one->lines[small][rank])) {
            return TAILQ_FIRST(&one->lines[small][rank]);
        }
    }
    return NULL;
}

static bool goes_before(const ticket *one, const ticket *other)
{
    const share *const mine = one->owner;
    const share *const theirs = other->owner;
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
    return mine->clock != theirs->clock ? mine->clock < theirs->clock : one->id < other->id;
}

/* Either may be NULL. */
static ticket *earlier_of(ticket *one, ticket *other)
{
    return other == NULL || (one != NULL && goes_before(one, other)) ? one : other;
}

static ticket *pick_for(const scheduler *self, const device_load *load, surroundings around, double now)
{
    if (!load->ready || load->busy == load->streams || load->on_last_trial > 0) {
        return NULL;
    }
    ticket *const suspect = TAILQ_FIRST(&self->suspects[load->type]);
    if (suspect != NULL && load->on_trial == 0 && can_start(suspect, load, around)) {
        return suspect;
    }
    ticket *small = NULL;
    ticket *large = NULL; /* or an overdue one, which holds up those after it */
    const share *one = NULL;
    SLIST_FOREACH (one, &self->shares[load->type], link) {
        ticket *const first_small = scheduler_first_of(one, true);
        ticket *const first_large = load->on_trial == 0 ? scheduler_first_of(one, false) : NULL;
        if (first_small != NULL && can_start(first_small, load, around)) {
            small = earlier_of(first_small, small);
        }
        if (first_large != NULL && (can_start(first_large, load, around) ||
                                    (is_overdue(self, first_large, now) && could_fit(first_large, load)))) {
            large = earlier_of(first_large, large);
        }
    }
    return earlier_of(small, large != NULL && can_start(large, load, around) ? large : NULL);
}

ticket *scheduler_pick(const scheduler *self, const device_load *loads, int count, double now, int *device)
{
    ticket *picked = NULL;
    for (int i = 0; i < count; i++) {
        if (picked != NULL && loads[i].busy >= loads[*device].busy) {
            continue;
        }
        ticket *const candidate =
            pick_for(self, &loads[i], surroundings_of(loads, count, loads[i].type), now);
        if (candidate != NULL) {
            picked = candidate;
            *device = i;
        }
    }
    return picked;
}

static obstacle obstacle_on(const ticket *waiting, const device_load *load, surroundings around)
{
    const bool is_too_small = load->memory_limit > 0 && load->memory_limit < waiting->memory_bytes;
    const bool fits_none = around.largest > 0 && around.largest < waiting->memory_bytes;
    if (load->type != waiting->owner->type || load->is_unusable || (is_too_small && !fits_none)) {
        return OBSTACLE_NO_DEVICE;
    }
    if (!load->ready) {
        return OBSTACLE_DEVICE_DOWN;
    }
    if (fits_none) {
        return OBSTACLE_TURN; /* at which it fails */
    }
    if (load->memory_available < waiting->memory_bytes) {
        return OBSTACLE_FOREIGN_MEMORY;
    }
    if (!has_memory_for(waiting, load) || !has_host_memory_for(waiting, load, around)) {
        return OBSTACLE_RESERVED_MEMORY;
    }
    return load->on_trial > 0 ? OBSTACLE_TRIAL : OBSTACLE_TURN;
}

obstacle scheduler_find_obstacle(const ticket *waiting, const device_load *loads, int count, int *device)
{
    const surroundings around = surroundings_of(loads, count, waiting->owner->type);
    obstacle nearest = OBSTACLE_NO_DEVICE;
    for (int i = 0; i < count; i++) {
        const obstacle here = obstacle_on(waiting, &loads[i], around);
        if (here > nearest) {
            nearest = here;
            *device = i;
        }
    }
    return nearest;
}

/* --- Parking --- */

static bool must_yield(const scheduler *self, const ticket *running, const ticket *waiting, double now)
{
    const share *const holder = running->owner;
    const share *const claimant = waiting->owner;
    const double age = now - running->since;
    if (running->small || age < MIN_RUN_SECONDS) {
        return false;
    }
    if (holder == claimant) {
        return running->priority < waiting->priority;
    }
    const double turn = fmax(self->turn_seconds, (double)running->memory_bytes / BYTES_FOR_A_SECONDS_TURN);
    return holder->large >= claimant->large + 2 ||
           (claimant->large == 0 && age >= turn && holder->clock > claimant->clock);
}

/* Of those that must, the one that would be the last to start. */
static ticket *one_to_yield(const scheduler *self, const device_load *load, const ticket *waiting, double now)
{
    if (would_hold_last_stream(waiting, load)) {
        return NULL;
    }
    const bool lacks_memory = !has_memory_for(waiting, load);
    if (lacks_memory ? !is_overdue(self, waiting, now) || !could_fit(waiting, load)
                     : has_stream_for(waiting, load)) {
        return NULL;
    }
    ticket *chosen = NULL;
    for (int stream = 0; stream < load->streams; stream++) {
        ticket *const running = load->running[stream];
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
            if (load->running[stream] != NULL && load->running[stream]->is_leaving) {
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
        const ticket *const first = one != holder ? scheduler_first_of(one, true) : NULL;
        if (first != NULL && has_memory_for(first, load) && !would_hold_last_stream(first, load)) {
            return true;
        }
    }
    return false;
}

/* Of the jobs that started as small and are in another user's way, the one with the least work to lose. */
static ticket *one_to_free_last_stream(const scheduler *self, const device_load *load)
{
    ticket *latest = NULL;
    for (int stream = 0; load->large == load->streams && stream < load->streams; stream++) {
        ticket *const running = load->running[stream];
        if (running->started_small && running->is_leaving) {
            return NULL;
        }
        if (running->started_small && (latest == NULL || running->since >= latest->since) &&
            has_others_small_job(self, running->owner, load)) {
            latest = running;
        }
    }
    return latest;
}

ticket *scheduler_pick_to_park(const scheduler *self, const device_load *loads, int count, double now)
{
    for (const device_load *load = loads; load < loads + count; load++) {
        ticket *const overrunning = load->on_trial == 0 ? one_to_free_last_stream(self, load) : NULL;
        if (overrunning != NULL) {
            return overrunning;
        }
        if (load->large == 0 || load->on_trial > 0 || is_making_room(loads, count, load->type)) {
            continue;
        }
        const share *one = NULL;
        SLIST_FOREACH (one, &self->shares[load->type], link) {
            for (int small = 0; small < 2; small++) {
                const ticket *const first = scheduler_first_of(one, small);
                ticket *const yielding = first != NULL ? one_to_yield(self, load, first, now) : NULL;
                if (yielding != NULL) {
                    return yielding;
                }
            }
        }
    }
    return NULL;
}

/* --- Keeping count --- */

static void count_into(device_load *load, const ticket *running, int sign)
{
    const int large = running->small ? 0 : sign;
    running->owner->running += sign;
    running->owner->large += large;
    load->busy += sign;
    load->large += large;
    load->on_trial += running->suspect ? sign : 0;
    load->on_last_trial += running->strikes > 0 ? sign : 0;
    load->memory_reserved += sign * running->reserved_bytes;
    load->host_reserved += sign * running->host_bytes;
}

int scheduler_start(scheduler *self, ticket *waiting, device_load *load, double now)
{
    scheduler_remove(self, waiting);
    waiting->since = now;
    waiting->started_small = waiting->small;
    waiting->reserved_bytes = reservation_on(waiting, load);
    waiting->owner->last_start = ++self->starts;
    int stream = 0;
    while (load->running[stream] != NULL) {
        stream++;
    }
    load->running[stream] = waiting;
    count_into(load, waiting, 1);
    return stream;
}

void scheduler_vacate(device_load *load, int stream)
{
    count_into(load, load->running[stream], -1);
    load->running[stream] = NULL;
}

int64_t scheduler_spare_host_memory(const device_load *loads, int count)
{
    const int64_t total = host_memory(loads, count);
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
    ticket *const running = load->running[stream];
    count_into(load, running, -1);
    running->reserved_bytes += bytes;
    running->host_bytes += host_bytes;
    count_into(load, running, 1);
}

void scheduler_note_overrun(device_load *load, int stream)
{
    ticket *const running = load->running[stream];
    count_into(load, running, -1);
    running->small = false;
    running->has_overrun = true;
    count_into(load, running, 1);
}

void scheduler_acquit(device_load *load, int stream)
{
    ticket *const running = load->running[stream];
    count_into(load, running, -1);
    running->suspect = false;
    running->strikes = 0;
    count_into(load, running, 1);
}
