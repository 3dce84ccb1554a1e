/* What each user has used, by day. Triggers keep it, so it outlasts the jobs; see schema.c. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* Days since 1970 in UTC, both included. */
typedef struct {
    int64_t first;
    int64_t last;
} day_range;

/* Gives {user, jobs, device_seconds, disk_bytes} for `caller` and, with `everyone`, all who have used any. */
void ledger_read(store *self, const char *caller, bool everyone, day_range days, store_listener listener);
