/* Runs gpusimctl against the test's daemon. */
#pragma once

#include "tests/e2e/e2e.h"

#define START(input, ...) process_start(built("gpusimctl"), WORDS(__VA_ARGS__), input)
#define CLIENT(...) process_finish(START(NULL, __VA_ARGS__))

static inline ending done(ending ended)
{
    cr_assert(ended.status == 0, "status %d: %s", ended.status, ended.err);
    return ended;
}

#define assert_exit(call, expected, part)      \
    do {                                       \
        const ending exited = (call);          \
        assert_contains(exited.err, part);     \
        assert_count(exited.status, expected); \
    } while (0)
