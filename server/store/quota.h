/* What an unfinished job counts for in its user's quota: its estimate at first, and then what it asks for. */
#pragma once

#include "server/store/store.h"

/*
 * Raises that to `bytes` and somewhat more, if the quota allows. One row: the `bytes` that the job now counts
 * for, and the `room` that the user's other jobs and uploads leave it.
 */
void quota_reserve(store *self, int64_t id, int64_t bytes, int64_t quota, store_listener listener);
