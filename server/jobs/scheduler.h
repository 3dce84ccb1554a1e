/*
 * Which waiting job starts next and where, and which running one is parked (saved and requeued) to make
 * room. This is a function of the jobs, the devices' loads and the time: it starts and stops nothing itself.
 *
 *  - Of one user's jobs, higher priority goes first, and then the earlier job.
 *  - Among users, a large job goes first if its user has fewer running, and then if they have had less device
 *    time. Small jobs go round-robin by user.
 *  - Large jobs leave one stream of each device free, so a small job never waits for one to end.
 *  - A small job that overruns its time is large from then on. If that fills the last stream, it is parked as
 *    soon as another user's small job waits, and its user's other small jobs leave that stream free.
 *  - A job starts only where its memory is free, and only if the host has what it needs there too. Once it
 *    has waited a turn, no large job overtakes it.
 *  - A large job is parked for a higher priority of its own user, or for a user with two fewer running;
 *    and once it has run a turn, for a user with none running who has had less.
 *  - Suspects, the jobs that were running when a worker died, go before all others. While one runs, only
 *    small jobs start beside it. If its worker dies again, it is retried with the device to itself.
 */
#pragma once

#include "protocol/job/spec.h"
#include "server/base/settings.h"

#include <sys/queue.h>

enum {
    PRIORITIES = MAX_PRIORITY - MIN_PRIORITY + 1
};

/* What the scheduler knows of a job. */
typedef struct sched_entry {
    int64_t id;
    struct share *share;
    int priority;
    bool small;
    bool has_overrun; /* it was estimated to be small, but ran for too long */
    bool started_small;
    bool is_exclusive;
    bool is_suspect;  /* it was running when a worker died */
    bool is_isolated; /* and again when the next one died, so it must run alone */
    bool is_stopping; /* it has been told to park or to stop */
    int64_t memory_bytes;
    int64_t extra_bytes;    /* more that it can use, if the device is large enough */
    int64_t reserved_bytes; /* of both, while it runs */
    int64_t host_bytes;     /* beside that on a GPU, and a part of it on the CPU */
    double since;           /* when it began to wait, or to run */
    TAILQ_ENTRY(sched_entry) link;
} sched_entry;

typedef TAILQ_HEAD(sched_list, sched_entry) sched_list;

/* One user's fair share of the devices of one type. */
typedef struct share {
    backend type;
    double virtual_time; /* seconds of use, to which the caller adds. Idling earns no credit */
    int64_t last_start;  /* of the scheduler's `starts` */
    int64_t waiting;
    int running;
    int large;
    sched_list queues[2][PRIORITIES]; /* [small][] */
    SLIST_ENTRY(share) link;
} share;

typedef struct {
    backend type;
    bool ready;
    bool is_unusable; /* a card on which this build can never run */
    int streams;
    int64_t memory_limit;     /* 0 until it is known */
    int64_t memory_available; /* the limit, less what other programs hold */

    /* Of the jobs that run on it. */
    sched_entry *running[MAX_STREAMS];
    int busy;
    int large;
    int suspects;
    int isolated;
    int64_t memory_reserved;
    int64_t host_reserved;
} device_load;

typedef struct {
    double turn_seconds;
    int64_t starts;
    sched_list suspects[DEVICE_BACKENDS];
    SLIST_HEAD(, share) shares[DEVICE_BACKENDS];
} scheduler;

void scheduler_init(scheduler *self, double turn_seconds);

/* The share must outlive the scheduler. */
void scheduler_add_share(scheduler *self, share *added, backend type);

/* An entry must not change while it waits. One that has run before goes to the front of its queue. */
void scheduler_add(scheduler *self, sched_entry *waiting, bool has_run, double now);
void scheduler_remove(scheduler *self, sched_entry *waiting);

/*
 * The job to start now and the index of its device, or NULL. A job that no device could ever hold is
 * returned too, when its turn comes, for the caller to fail.
 */
sched_entry *scheduler_pick(const scheduler *self, const device_load *loads, int count, double now,
                            int *device);

/* The first of a user's small jobs, or large ones; or NULL. */
sched_entry *scheduler_peek(const share *one, bool small);

/* When there is none to start: the running job to park, or NULL. */
sched_entry *scheduler_pick_to_park(const scheduler *self, const device_load *loads, int count, double now);

/* What keeps a job off a device, from the furthest from starting to the nearest. */
typedef enum {
    OBSTACLE_NO_DEVICE,
    OBSTACLE_DEVICE_DOWN,
    OBSTACLE_EXTERNAL_MEMORY, /* other programs hold it */
    OBSTACLE_RESERVED_MEMORY, /* running jobs do, on the device or on the host */
    OBSTACLE_SUSPECT,
    OBSTACLE_TURN
} obstacle;

/* On the device where the job is nearest to starting. Sets `device`, unless there is none. */
obstacle scheduler_find_obstacle(const sched_entry *waiting, const device_load *loads, int count,
                                 int *device);

/*
 * Moves a waiting job onto a device, and returns its stream. Until it is released, the fields that count
 * towards the load may change only through the functions below.
 */
int scheduler_start(scheduler *self, sched_entry *waiting, device_load *load, double now);
void scheduler_release(device_load *load, int stream);

/* What running jobs may still grow into, on one device or on the host. The CPU is bound by both. */
int64_t scheduler_spare_memory(const device_load *loads, int count, int device);
int64_t scheduler_spare_host_memory(const device_load *loads, int count);

/* Adds to a running job's reservation. */
void scheduler_grow(device_load *load, int stream, int64_t bytes, int64_t host_bytes);

/* Makes a running small job a large one. */
void scheduler_mark_overrun(device_load *load, int stream);

/* For a running suspect that has got past the point where its worker died. */
void scheduler_clear_suspect(device_load *load, int stream);

/* The most memory that a job can have on a device of this type; 0 if one's is not known. */
int64_t scheduler_largest_memory(const device_load *loads, int count, backend type);

/* What all jobs together may have of the host's memory; 0 if that is not known. */
int64_t scheduler_host_memory(const device_load *loads, int count);
