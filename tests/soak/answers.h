/* Small jobs whose answers are known, and checks that end the process. */
#pragma once

#include "tests/support/caller.h"

/* The members of a small job's spec, but for `seed_w`. It can write lanes.csv. */
#define SMALL_PI "'kind':'pi','generator':'kiss','lanes':1,'samples':1000,'seed_z':7"

/* `claim` says what should be so. A failure prints it, and the job. */
void require_of(const json_t *job, bool holds, const char *claim);
void require_state(const json_t *job, const char *state);

/* Safe in any thread. */
void require_small_result(const json_t *job, int64_t seed);
void require_small_file(const json_t *job);

bool has_ended(const json_t *job);

/* The ended job, which lasts until the caller's next request. */
const json_t *cancel_and_await(caller *client, int64_t id);
