/*
 * Parameter tables. One row gives a key's type, range, default and meaning, and the field of a typed
 * spec that holds it; reading, writing back and the JSON Schema all follow from the rows.
 */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/base/text.h"

#include <stddef.h>
#include <stdint.h>

/* Where a field's value came from. Fields that are not absent make up a job's recorded spec. */
typedef enum {
    ABSENT,
    DEFAULTED,
    GIVEN
} origin;

/* The fields of typed specs. Strings and documents are borrowed from the JSON that was read. */
// clang-format off
typedef struct { origin origin; int64_t value; } integer_field;
typedef struct { origin origin; uint64_t value; } seed_field;
typedef struct { origin origin; double value; } real_field;
typedef struct { origin origin; bool value; } flag_field;
typedef struct { origin origin; int value; } choice_field;
typedef struct { origin origin; const char *value; } text_field;
typedef struct { origin origin; int64_t x, y; } point_field;
typedef struct { origin origin; json_t *value; } names_field;
typedef struct { origin origin; json_t *value; } any_field; /* which its kind reads for itself */
// clang-format on

enum {
    SHA256_DIGITS = 64
};

/* Exactly one of `text`, `inline_object`, `upload` and `job` is set. */
typedef struct {
    origin origin;
    json_t *text;
    json_t *inline_object;
    int64_t upload;
    int64_t job;
    const char *name;   /* of that job's file */
    const char *sha256; /* that an upload or a job's file must have, or NULL */
} file_field;

typedef enum {
    PARAM_INTEGER,
    PARAM_SEED,
    PARAM_REAL,
    PARAM_FLAG,
    PARAM_CHOICE,
    PARAM_TEXT,
    PARAM_POINT,
    PARAM_NAMES,
    PARAM_FILE,
    PARAM_ANY
} param_type;

typedef struct {
    const char *key; /* NULL ends a table */
    param_type type;
    size_t offset;
    const char *summary;
    const char *fallback;       /* the default as JSON text, where it is the same for every spec */
    int64_t least;              /* of an integer, a real or a coordinate */
    int64_t most;               /* the same, or the characters of a text; INT64_MAX leaves a real unbounded */
    bool above_least;           /* a real may not equal `least` */
    bool most_is_capacity;      /* more is too_large; without this it has no meaning, and is invalid */
    bool takes_object;          /* in place of a file, an object that names none */
    const char *schema;         /* of an any_field, as JSON text */
    const char *const *choices; /* ends with NULL; a choice's value is its index */
} param;

/* Begins a row for a member of a typed spec: the key is its name, and the type follows from its own. */
// clang-format off
#define PARAM(spec_type, member) \
    .key = #member, .offset = offsetof(spec_type, member), \
    .type = _Generic(((spec_type *)NULL)->member, \
        integer_field: PARAM_INTEGER, seed_field: PARAM_SEED, real_field: PARAM_REAL, \
        flag_field: PARAM_FLAG, choice_field: PARAM_CHOICE, text_field: PARAM_TEXT, \
        point_field: PARAM_POINT, names_field: PARAM_NAMES, file_field: PARAM_FILE, \
        any_field: PARAM_ANY)
// clang-format on

const param *params_find(const param *table, const char *key);

/* Fills a zeroed typed spec from the keys that the table names. Defaults are added to `object`. */
bool params_read(const param *table, json_t *object, void *spec, failure *why);

/* The same for an object within a spec, in which any other key is refused. */
bool params_read_inner(const param *table, json_t *object, void *spec, failure *why);

/* One value, by a row's key and range. */
bool param_read_integer(const param *row, const json_t *value, int64_t *integer, failure *why);
bool param_read_real(const param *row, const json_t *value, double *real, failure *why);

/* Whether a value is {"upload": ID} or {"job": ID, "file": NAME}, with or without a "sha256". */
bool param_read_reference(const json_t *value, file_field *field);

/* "4" for an upload, and "17/final.rle" for a job's file. */
phrase reference_name(const file_field *field);

/* Fails with "KEY must be WANTED, not VALUE". */
bool param_refuse(const char *key, const json_t *value, const char *wanted, failure *why);

/* Adds every field that is not absent to `object`, in its plainest form. */
void params_write(const param *table, const void *spec, json_t *object);

/* Adds each row's JSON Schema to `properties`. */
void params_describe(const param *table, json_t *properties);

/* Drops a field that has no meaning beside the others, or refuses it if the user gave it. */
bool param_drop(origin *field, const char *key, const char *reason, failure *why);

/* Gives an absent field a default that depends on the other fields. */
void param_default(integer_field *field, int64_t value);

/* Gives an absent seed a random value below 2^53, which every JSON reader holds exactly. */
void param_draw_seed(seed_field *seed);
