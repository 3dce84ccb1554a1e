#include "server/jobs/scheduler.h"

void scheduler_init(scheduler *self)
{
    for (int type = 0; type < DEVICE_BACKENDS; type++) {
        TAILQ_INIT(&self->suspects[type]);
        for (int rank = 0; rank < PRIORITIES; rank++) {
            TAILQ_INIT(&self->others[type][false][rank]);
            TAILQ_INIT(&self->others[type][true][rank]);
        }
    }
}

static ticket_line *line_of(scheduler *self, const ticket *waiting)
{
    if (waiting->suspect) {
        return &self->suspects[waiting->type];
    }
    return &self->others[waiting->type][waiting->small][MOST_PRIORITY - waiting->priority];
}

void scheduler_add(scheduler *self, ticket *waiting)
{
    ticket_line *const line = line_of(self, waiting);
    if (waiting->strikes > 0) {
        /* First, so that it finds the new worker idle. */
        TAILQ_INSERT_HEAD(line, waiting, link);
    } else {
        TAILQ_INSERT_TAIL(line, waiting, link);
    }
}

void scheduler_remove(scheduler *self, ticket *waiting)
{
    TAILQ_REMOVE(line_of(self, waiting), waiting, link);
}

int64_t largest_memory(const device_load *loads, int count, backend type)
{
    int64_t largest = 0;
    for (const device_load *load = loads; load < loads + count; load++) {
        if (load->type == type && load->memory_limit == 0) {
            return 0;
        }
        if (load->type == type && load->memory_limit > largest) {
            largest = load->memory_limit;
        }
    }
    return largest;
}

static bool can_start(const ticket *waiting, const device_load *load, int64_t largest)
{
    if (largest > 0 && waiting->memory_bytes > largest) {
        return true;
    }
    const bool leaves_a_stream = load->large + 1 < load->streams || load->streams == 1;
    return (waiting->small || leaves_a_stream) && (waiting->strikes == 0 || load->busy == 0) &&
           load->memory_reserved + waiting->memory_bytes <= load->memory_limit;
}

static ticket *first_of(const ticket_line lines[PRIORITIES])
{
    for (int rank = 0; rank < PRIORITIES; rank++) {
        if (!TAILQ_EMPTY(&lines[rank])) {
            return TAILQ_FIRST(&lines[rank]);
        }
    }
    return NULL;
}

static bool goes_before(const ticket *one, const ticket *other)
{
    return one->priority != other->priority ? one->priority > other->priority : one->id < other->id;
}

static ticket *pick_for(const scheduler *self, const device_load *load, int64_t largest)
{
    if (!load->ready || load->busy == load->streams || load->on_last_trial > 0) {
        return NULL;
    }
    ticket *const suspect = TAILQ_FIRST(&self->suspects[load->type]);
    if (suspect != NULL && load->on_trial == 0 && can_start(suspect, load, largest)) {
        return suspect;
    }
    ticket *best = NULL;
    for (int small = load->on_trial > 0; small < 2; small++) {
        ticket *const first = first_of(self->others[load->type][small]);
        if (first != NULL && can_start(first, load, largest) && (best == NULL || goes_before(first, best))) {
            best = first;
        }
    }
    return best;
}

ticket *scheduler_pick(const scheduler *self, const device_load *loads, int count, int *device)
{
    ticket *picked = NULL;
    for (int i = 0; i < count; i++) {
        if (picked != NULL && loads[i].busy >= loads[*device].busy) {
            continue;
        }
        ticket *const candidate = pick_for(self, &loads[i], largest_memory(loads, count, loads[i].type));
        if (candidate != NULL) {
            picked = candidate;
            *device = i;
        }
    }
    return picked;
}

static void count_into(device_load *load, const ticket *running, int sign)
{
    load->busy += sign;
    load->large += running->small ? 0 : sign;
    load->on_trial += running->suspect ? sign : 0;
    load->on_last_trial += running->strikes > 0 ? sign : 0;
    load->memory_reserved += sign * running->memory_bytes;
}

void load_add(device_load *load, const ticket *running)
{
    count_into(load, running, 1);
}

void load_remove(device_load *load, const ticket *running)
{
    count_into(load, running, -1);
}
