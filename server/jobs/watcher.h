#pragma once

#include <sys/queue.h>

/* Only one of its functions is called, once. */
typedef struct watcher {
    /* When a job's end is on the disk, or the daemon is stopping. */
    void (*on_end)(void *context);

    /* When the end has just been sent to the store, which may yet fail to write it. May be NULL. */
    void (*on_ending)(void *context);

    void *context;
    LIST_ENTRY(watcher) link;
} watcher;
