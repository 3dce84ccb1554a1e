/* Assertions on top of Criterion's. */
#pragma once

#include "tests/support/basics.h"
#include "tests/support/skipping.h"

#include <criterion/criterion.h>
#include <string.h>

#define skip_without_gpu(reason)      \
    do {                              \
        fail_if_gpu_required(reason); \
        cr_skip_test("%s", reason);   \
    } while (0)

#define skip_without_tool(reason)       \
    do {                                \
        fail_if_tools_required(reason); \
        cr_skip_test("%s", reason);     \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *const whole_text = (text);                                                     \
        cr_assert(strstr(whole_text, (part)) != NULL, "\"%s\" is not in: %s", (part), whole_text); \
    } while (0)

#define assert_text(actual, expected)                                                                   \
    do {                                                                                                \
        const char *const actual_text = (actual);                                                       \
        cr_assert(strcmp(actual_text, (expected)) == 0, "\"%s\", not \"%s\"", actual_text, (expected)); \
    } while (0)

#define assert_count(actual, expected)                                                                  \
    do {                                                                                                \
        const long long actual_count = (long long)(actual);                                             \
        cr_assert(actual_count == (long long)(expected), "%s is %lld, not %lld", #actual, actual_count, \
                  (long long)(expected));                                                               \
    } while (0)

#define assert_same_json(actual, expected)                                                               \
    do {                                                                                                 \
        const json_t *const actual_json = (actual);                                                      \
        const json_t *const expected_json = (expected);                                                  \
        cr_assert(json_equal(actual_json, expected_json), "%s, not %s",                                  \
                  json_dumps(actual_json, JSON_ENCODE_ANY), json_dumps(expected_json, JSON_ENCODE_ANY)); \
    } while (0)

/* `expected` is JSON text, with ' for ". */
#define assert_json(actual, expected) assert_same_json(actual, parsed(json_text_of("%s", expected)))
