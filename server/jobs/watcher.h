#pragma once

#include <sys/queue.h>

/* Called once, when a job's end is on the disk or the daemon is stopping. */
typedef struct watcher {
    void (*on_end)(void *context);
    void *context;
    LIST_ENTRY(watcher) link;
} watcher;
