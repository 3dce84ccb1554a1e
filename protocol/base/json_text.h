/* JSON as users send it and read it. */
#pragma once

#include "protocol/base/failure.h"

enum {
    JSON_MAX_DEPTH = 200,
    JSON_MAX_VALUES = 500000 /* a parsed value takes up to 250 bytes, however short its text */
};

/* Parses one object, after a byte-order mark if there is one. NULL on failure. */
json_t *json_read_object(const char *text, size_t length, failure *why);

/* The same from a file, whose path a failure names. */
json_t *json_read_file(const char *path, failure *why);

/* Compact text, with 0.1 as 0.1 where jansson has 0.10000000000000001. The caller frees it. */
char *json_write(const json_t *value);

/* Shorthands for documents that this program wrote itself. A missing key gives 0 or NULL. */
static inline json_int_t json_integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline double json_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline bool json_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
