/* Why a request was refused or a job failed: a code for programs and a sentence for people. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The enumerator, the name in JSON, and the HTTP status of a refusal. */
#define FAILURE_CODES(X)                                  \
    X(FAIL_MALFORMED, "malformed", 400)                   \
    X(FAIL_UNAUTHORIZED, "unauthorized", 401)             \
    X(FAIL_FORBIDDEN, "forbidden", 403)                   \
    X(FAIL_NOT_FOUND, "not_found", 404)                   \
    X(FAIL_METHOD_NOT_ALLOWED, "method_not_allowed", 405) \
    X(FAIL_CONFLICT, "conflict", 409)                     \
    X(FAIL_BODY_TOO_LARGE, "too_large", 413)              \
    X(FAIL_RANGE, "range_not_satisfiable", 416)           \
    X(FAIL_INVALID, "invalid", 422)                       \
    X(FAIL_UNSUPPORTED, "unsupported", 422)               \
    X(FAIL_TOO_LARGE, "too_large", 422)                   \
    X(FAIL_DEPENDENCY, "dependency", 422)                 \
    X(FAIL_NOT_CONVERGED, "not_converged", 422)           \
    X(FAIL_DIVERGED, "diverged", 422)                     \
    X(FAIL_QUEUE_FULL, "queue_full", 429)                 \
    X(FAIL_QUOTA, "quota", 429)                           \
    X(FAIL_DEVICE_FAULT, "device_fault", 500)             \
    X(FAIL_TIMEOUT, "timeout", 500)                       \
    X(FAIL_CANCELLED, "cancelled", 500)                   \
    X(FAIL_OUT_OF_MEMORY, "out_of_memory", 503)           \
    X(FAIL_UNAVAILABLE, "unavailable", 503)               \
    X(FAIL_STORAGE, "storage", 507)

typedef enum {
    FAIL_NONE,
#define X(code, name, status) code,
    FAILURE_CODES(X)
#undef X
} failure_code;

typedef struct {
    failure_code code;
    char field[128]; /* the spec's top-level key at fault, or empty */
    char detail[512];
} failure;

/* Records a failure and returns false, for `return fail(...)`. `field` may be NULL. */
bool fail(failure *why, failure_code code, const char *field, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The same for a system call, as FAIL_STORAGE with the text of errno appended. */
bool fail_errno(failure *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets `field` of a failure already recorded. Returns false. */
bool blame(failure *why, const char *field);

/* The same for a fault inside that key's value, whose detail then begins with the key. */
bool blame_within(failure *why, const char *field);

/* Cuts a `field` such as "boundary.left" down to its top-level key. Returns false. */
bool blame_outermost(failure *why);

const char *failure_name(failure_code code);
int failure_status(failure_code code);

/* {"code", "detail"}: a job's `error`. */
json_t *failure_to_json(const failure *why);
