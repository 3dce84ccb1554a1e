/*
 * Parameter tables. A row gives a key's type, range, default and meaning, and the member of a typed spec
 * that holds it. Reading, the recorded spec and the JSON Schema all follow from the rows, and rows without
 * members describe a kind's result. docs/adding-a-kind.md has an example of each sort of row.
 */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/base/text.h"
#include "protocol/job/param_fields.h"

#include <math.h>

typedef enum {
    PARAM_INTEGER,
    PARAM_SEED,
    PARAM_REAL,
    PARAM_FLAG,
    PARAM_CHOICE,
    PARAM_TEXT,
    PARAM_POINT,
    PARAM_FILE,
    PARAM_FORMULA,
    PARAM_LIST,
    PARAM_MAP,
    PARAM_STRUCT, /* with `members` or `one_of` */
    PARAM_GROUP,  /* its `members` are keys of the enclosing object */
    PARAM_JSON    /* any value, unchecked */
} param_type;

typedef struct param param;

struct param {
    const char *key; /* NULL ends a table */
    param_type type;
    size_t offset;
    size_t size;
    const char *summary;
    const char *default_json; /* where the default is the same for every spec */
    bool required;
    bool nullable; /* in a result */

    /* Of a number, a text's characters, or the entries of a list, map or object. Both 0 for no limit. */
    double min;
    double max;
    bool excludes_min;
    bool max_is_capacity; /* more is too_large; without this it has no meaning, and is invalid */

    const char *const *choices; /* ends with NULL; a choice's value is its index */

    /*
     * Those of the formulas here and within, ending with NULL. Where no row names them, they depend on the
     * spec, and the kind calls formula_field_parse.
     */
    const char *const *variables;

    const param *item;    /* of a list or a map */
    const param *members; /* the keys of an object, or of a group */
    const param *one_of;  /* the forms of a value. The first of the value's JSON type is read */

    bool takes_formula; /* a real may be a formula without variables */
    bool takes_single;  /* one item may stand for a list or a map */
    bool takes_object;  /* an object that names no file may stand for the file's content */
    bool is_binary;     /* a file cannot be given as text */
    bool ignores_case;  /* in the keys of an object */

    const char *expected; /* for a refusal, "KEY must be EXPECTED", of a value of the wrong shape */
    const char *format;   /* in the JSON Schema; "file" and "field" give a form's field a file chooser */
};

// clang-format off
#define PARAM_TYPE_OF(field) _Generic((field), \
    integer_field: PARAM_INTEGER, seed_field: PARAM_SEED, real_field: PARAM_REAL, flag_field: PARAM_FLAG, \
    choice_field: PARAM_CHOICE, text_field: PARAM_TEXT, point_field: PARAM_POINT, file_field: PARAM_FILE, \
    formula_field: PARAM_FORMULA, list_field: PARAM_LIST, map_field: PARAM_MAP, json_field: PARAM_JSON, \
    default: PARAM_STRUCT)

/* Begins the row of a struct's member. The key is its name, and the type follows from its own. */
#define PARAM(struct_type, member) PARAM_NAMED(#member, struct_type, member)

#define PARAM_NAMED(name, struct_type, member) \
    .key = (name), .offset = offsetof(struct_type, member), .type = PARAM_TYPE_OF(((struct_type *)NULL)->member)

/* The row of a member that a shared table fills. */
#define GROUP(struct_type, member, table) \
    .key = #member, .offset = offsetof(struct_type, member), .type = PARAM_GROUP, .members = (table)

/* Says what the items of a list or a map are: their field type, and then the rest of their row. */
#define ITEMS(...) ITEMS_ROW(__VA_ARGS__, .offset = 0) /* C11 allows no empty list of arguments */
#define ITEMS_ROW(field_type, ...) \
    .item = &(const param){.size = sizeof(field_type), .type = PARAM_TYPE_OF(*(field_type *)NULL), __VA_ARGS__}
// clang-format on

enum {
    MAX_FORMULA_CHARACTERS_A_KEY = 1 << 20 /* in all the formulas within one top-level key */
};

/* The files that a spec names. */
typedef struct {
    struct {
        const char *key;
        const file_field *file;
    } * named;
    int count;
} input_list;

/* Owns what reading allocates. Start with zeros. */
typedef struct {
    void **blocks;
    size_t block_count;
    formula **formulas;
    size_t formula_count;
    json_t *defaults;
    input_list inputs;
    formula_constants constants; /* for the formulas that are read after they are set */
} param_storage;

void param_storage_free(param_storage *storage);

/* ---- Tables ---- */

/* Looks in groups too. NULL if there is no such key; else adds its field's offset to `*offset`, if given. */
const param *params_find(const param *table, const char *key, size_t *offset);

/* Offers each key as what a mistyped one may have meant. */
void params_guess_key(const param *table, text_guess *guess);

bool param_is_limited(const param *row);

/* ---- Reading ---- */

/* Fills a zeroed struct from the keys that the table names, and ignores others. `name` is for messages. */
bool params_read(const param *table, const char *name, const json_t *object, void *fields,
                 param_storage *storage, failure *why);

/* The same for a table of numbers, flags and texts, which needs no storage. Other keys are refused. */
bool params_read_flat(const param *table, const char *name, const json_t *object, void *fields, failure *why);

/* For a formula whose row names no variables. Does nothing for a number, or an absent field. */
bool formula_field_parse(formula_field *field, formula_scope scope, failure *why);

/* Whether a value is {"upload": ID} or {"job": ID, "file": NAME}, with or without a "sha256". */
bool param_read_reference(const json_t *value, file_field *field);

/* "4" for an upload, and "17/final.rle" for a job's file. */
phrase reference_name(const file_field *field);

/* Fails with "KEY must be EXPECTED, not VALUE", and blames the top-level key. */
bool param_refuse(const char *key, const json_t *value, const char *expected, failure *why);

/* ---- Resolving ---- */

/* Drops a field that has no meaning beside the others, or refuses it if the user gave it. */
bool param_drop(origin *field, const char *key, const char *reason, failure *why);

/* Gives an absent field a default that depends on the other fields. */
void param_default(integer_field *field, int64_t value);

/* Gives an absent seed a random value below 2^53, which every JSON reader holds exactly. */
void param_draw_seed(seed_field *seed);

/* ---- Writing ---- */

/* Adds every field that is not absent to `object`: a simple one in its plainest form, the rest as given. */
void params_write(const param *table, const void *fields, json_t *object);

/* The JSON Schema of an object with these keys and no others. */
json_t *params_schema(const param *table);
