/* What the daemon tells a service manager. Without one, these do nothing. */
#pragma once

#include "server/base/runtime.h"
#include "server/jobs/queue.h"
#include "server/store/store.h"

typedef struct systemd_link systemd_link;

/* Says that the daemon is ready, and feeds the watchdog for as long as both the loop and the store answer. */
systemd_link *systemd_open(runtime *daemon, store *records, queue *jobs);

/* Says that it is stopping. Call systemd_close once the store is idle. */
void systemd_stop(systemd_link *self);
void systemd_close(systemd_link *self);
