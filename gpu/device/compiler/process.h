/* Runs a program to its end, with bytes for its input and output, and kills it if it must stop sooner. */
#pragma once

#include "protocol/base/failure.h"

#include <stddef.h>

/* Asked every few milliseconds of a wait. {0} never cancels. */
typedef struct {
    bool (*keep_going)(void *context);
    void *context;
} cancel_check;

/* Sleeps for a moment, and returns whether to go on waiting. If not, `why` has FAIL_CANCELLED. */
bool pause_unless_cancelled(cancel_check check, failure *why);

typedef struct {
    const char *const *arguments; /* its path first, and NULL last */
    const char *input;
    double max_seconds;
    cancel_check check;
} process_request;

typedef struct {
    int status;
    char *output; /* with a '\0' after it. The caller frees it */
    size_t length;
} process_result;

/* Fails with FAIL_TIMEOUT, FAIL_CANCELLED, or FAIL_UNAVAILABLE if it cannot start or dies of a signal. */
bool process_run(const process_request *request, process_result *result, failure *why);
