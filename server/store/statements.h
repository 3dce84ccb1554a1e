/* What the files of SQL have in common. */
#pragma once

#include "server/store/store.h"

#include <time.h>

/* Long lists are handled a page at a time, so that no batch holds up the others or takes much memory. */
#define PAGE "1000"

#define NOBODY ((store_listener){0})

static inline json_int_t microseconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (json_int_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static inline json_t *just(int64_t id)
{
    return json_pack("[I]", (json_int_t)id);
}

static inline void send_one(store *self, store_mode mode, const char *sql, json_t *arguments,
                            store_listener listener)
{
    store_batch *const batch = store_begin(self, mode);
    store_add(batch, sql, arguments);
    store_send(batch, listener);
}
