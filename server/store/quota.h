/* Each user's disk quota. An unfinished job counts for its estimate at first, and then for what it reserves.
 */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* Makes the batch fail with FAIL_QUOTA if so many more bytes would not be allowed. A `quota` of 0 is none. */
void quota_guard(store_batch *batch, const char *user, int64_t bytes, int64_t quota);

/* That check by itself. */
void quota_check(store *self, const char *user, int64_t bytes, int64_t quota, store_listener listener);

/* The same, and fails with FAIL_STORAGE if the disk is too full for a new job. */
void quota_check_with_disk(store *self, const char *user, int64_t bytes, int64_t quota,
                           store_listener listener);

/*
 * Raises a job's reservation to `bytes` and somewhat more, if the quota allows. One row: the `bytes` that the
 * job now counts for, and the `room` that the user's other jobs and uploads leave it.
 */
void quota_reserve(store *self, int64_t id, int64_t bytes, int64_t quota, store_listener listener);
