/*
 * The members of a typed spec, one type for each sort of value. A parameter table fills them (param.h).
 * Strings and JSON are borrowed from the document that was read; the rest belongs to its param_storage.
 */
#pragma once

#include "protocol/formula/formula.h"

#include <stddef.h>
#include <stdint.h>

/* Where a field's value came from. Fields that are not absent make up a job's recorded spec. */
typedef enum {
    ABSENT,
    DEFAULTED,
    GIVEN
} origin;

// clang-format off
typedef struct { origin origin; int64_t value; } integer_field;
typedef struct { origin origin; uint64_t value; } seed_field;
typedef struct { origin origin; double value; } real_field;
typedef struct { origin origin; bool value; } flag_field;
typedef struct { origin origin; int value; } choice_field;
typedef struct { origin origin; const char *value; } text_field;
typedef struct { origin origin; int64_t x, y; } point_field;
// clang-format on

/* A value as it was written. It is the first member, `given`, of every struct that a nested table fills. */
typedef struct {
    origin origin;
    json_t *json;
    const char *key; /* from the top of the spec, as in "boundary.left.dirichlet" */
} json_field;

/* A number, or a formula. */
typedef struct {
    origin origin;
    json_t *json;
    const char *key;
    const char *text; /* NULL for a number */
    formula program;  /* of a number too */
} formula_field;

/* `items` is an array of the field type that the row's `item` names. */
typedef struct {
    origin origin;
    json_t *json;
    size_t count;
    void *items;
    bool is_single; /* one item was given in place of a list */
} list_field;

/* An object whose keys the user chooses, in the order written. Entries that are null are left out. */
typedef struct {
    origin origin;
    json_t *json;
    size_t count;
    void *items;
    const char **names;
    bool is_single; /* one item, without a name, was given in place of an object */
} map_field;

enum {
    SHA256_DIGITS = 64
};

/* Exactly one of `text`, `inline_object`, `upload` and `job` is set. */
typedef struct {
    origin origin;
    const char *key;
    json_t *text;
    json_t *inline_object;
    int64_t upload;
    int64_t job;
    const char *name;   /* of that job's file */
    const char *sha256; /* that an upload or a job's file must have, or NULL */
} file_field;
