/*
 * The search for GPUs. The daemon never loads CUDA, so it asks a short-lived worker. It asks again and again
 * until there are some, since at boot the driver or Fabric Manager may come up later than the daemon.
 */
#pragma once

#include "server/base/runtime.h"

typedef struct probe probe;

typedef struct {
    void (*on_found)(void *context, int count); /* once, with at least one GPU */
    void *context;
} probe_listener;

probe *probe_open(runtime *daemon, probe_listener listener);

/* To be called every so often: starts the next try when it is due, and kills one that has hung. */
void probe_supervise(probe *self, double now);

/* Whether the first try is over. */
bool probe_has_answered(const probe *self);

/* Why no GPU has been found. */
const char *probe_reason(const probe *self);

/* Whether that is an error, where a machine with no GPU, no driver or a CPU-only build has none. */
bool probe_is_failing(const probe *self);

/* Kills any try, and makes no further callback. */
void probe_stop(probe *self);

/* Of one that has been stopped, or of NULL. */
void probe_close(probe *self);
