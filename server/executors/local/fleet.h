/* The devices, each with a worker that is watched, and replaced when it dies or hangs. */
#pragma once

#include "server/jobs/scheduler.h"
#include "server/service.h"

typedef struct fleet fleet;

/* Devices are numbered from 0, as they are found. GPUs may be added at any time. */
typedef struct {
    void (*on_ready)(void *context);
    void (*on_message)(void *context, int device, json_t *message); /* about a job */
    void (*on_lost)(void *context, int device, const char *reason); /* with all the jobs it had */
    void *context;
} fleet_listener;

/* Starts the workers, and runs the loop until each is ready or has failed. NULL on failure. */
fleet *fleet_open(service *owner, failure *why);
void fleet_listen(fleet *self, fleet_listener listener);

/* Kills the workers, and tells the listener nothing more. */
void fleet_stop(fleet *self);
void fleet_close(fleet *self);

/* With Slurm there are no workers, and one device stands for the cluster. This says, often, how it is. */
void fleet_note_cluster(fleet *self, const failure *trouble, int running);

int fleet_size(const fleet *self);

/* One for each device. The fleet says what each can take, and the queue counts what it has. */
device_load *fleet_loads(fleet *self);

/* What "auto" means now: a GPU once one has worked, even if it is down since. */
backend fleet_choose(const fleet *self, backend asked);

/* Why there is no GPU that this build can use, or NULL if there is one. The text may change in the loop. */
const char *fleet_missing_gpu(const fleet *self);

/* Whether there is such a GPU, or an error that may hide one. */
bool fleet_expects_gpu(const fleet *self);

/* To a device that is ready, or that still has jobs. Takes the reference to `message`. */
void fleet_send(fleet *self, int device, json_t *message);

/* "GPU 0" */
const char *fleet_label(const fleet *self, int device);

/* A job's `device`. */
json_t *fleet_describe_stream(const fleet *self, int device, int stream);

/* The `devices` of /status, with the GPUs first. */
json_t *fleet_describe(const fleet *self);

/* Whether its worker has lately shown that it can run work. */
bool fleet_check_device(const fleet *self, int device, failure *why);

/* Whether every worker has, and the search for GPUs meets no error. If not, `why` names one trouble. */
bool fleet_is_healthy(const fleet *self, failure *why);
