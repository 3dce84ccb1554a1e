/* Walks a table and a JSON object together, and fills the fields of a typed spec. */
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/job/param.h"
#include "protocol/job/param_scalar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* NOLINTBEGIN(misc-no-recursion): no deeper than the table */

typedef struct {
    param_storage *storage;
    size_t formula_characters; /* so far, within this top-level key */
    failure *why;
} reader;

/* Where a value is in the spec, and what it inherits from the values around it. */
typedef struct {
    const char *key; /* NULL for the spec itself */
    origin origin;
    const char *const *variables;
} position;

static bool read_value(reader *in, const param *row, position at, json_t *value, void *field);

static void *keep(param_storage *storage, void *block)
{
    storage->blocks = must_grow(storage->blocks, storage->block_count, sizeof *storage->blocks);
    storage->blocks[storage->block_count++] = block;
    return block;
}

static json_t *load_default(param_storage *storage, const param *row)
{
    json_t *const value = json_loads(row->default_json, JSON_DECODE_ANY, NULL);
    if (storage->defaults == NULL) {
        storage->defaults = json_array();
    }
    json_array_append_new(storage->defaults, value);
    return value;
}

void param_storage_free(param_storage *storage)
{
    for (size_t i = 0; i < storage->formula_count; i++) {
        formula_free(storage->formulas[i]);
    }
    for (size_t i = 0; i < storage->block_count; i++) {
        free(storage->blocks[i]);
    }
    free((void *)storage->formulas);
    free((void *)storage->blocks);
    free(storage->inputs.named);
    free(storage->constants.items);
    json_decref(storage->defaults);
    *storage = (param_storage){0};
}

static bool refuse_shape(reader *in, const param *row, position at, const json_t *value, const char *usual)
{
    return param_refuse(at.key, value, row->expected != NULL ? row->expected : usual, in->why);
}

/* Of the entries of a list, a map or an object. */
static bool check_count(reader *in, const param *row, position at, const json_t *value, size_t count)
{
    if (!param_is_limited(row) || ((double)count >= row->min && (double)count <= row->max)) {
        return true;
    }
    const bool is_too_large = row->max_is_capacity && (double)count > row->max;
    if (row->expected != NULL && !is_too_large) {
        return param_refuse(at.key, value, row->expected, in->why);
    }
    return fail(in->why, is_too_large ? FAIL_TOO_LARGE : FAIL_INVALID, NULL,
                "%.200s must have from %.0f to %.0f entries, not %zu", at.key, row->min, row->max, count);
}

/* ---- Files and formulas ---- */

static bool read_file(reader *in, const param *row, position at, json_t *value, file_field *file)
{
    if (!param_read_file(row, at.key, value, file, in->why)) {
        return false;
    }
    file->key = keep(in->storage, must_copy(at.key));
    input_list *const inputs = &in->storage->inputs;
    inputs->named = must_grow(inputs->named, (size_t)inputs->count, sizeof *inputs->named);
    inputs->named[inputs->count].key = file->key;
    inputs->named[inputs->count++].file = file;
    return true;
}

static bool count_characters(reader *in, const json_t *value)
{
    in->formula_characters += json_string_length(value);
    return in->formula_characters <= MAX_FORMULA_CHARACTERS_A_KEY ||
           fail(in->why, FAIL_TOO_LARGE, NULL,
                "the formulas within one key may have %d characters in all; give numbers",
                MAX_FORMULA_CHARACTERS_A_KEY);
}

bool formula_field_parse(formula_field *field, formula_scope scope, failure *why)
{
    if (field->text == NULL || formula_parse(field->text, scope, &field->program, why)) {
        return true;
    }
    if (strstr(field->text, ".np") != NULL) {
        fail(why, FAIL_INVALID, NULL,
             "a string is a formula; a file must be uploaded, as gpusimctl does for @FILE");
    }
    blame_within(why, field->key);
    return blame_outermost(why);
}

static bool read_formula(reader *in, const param *row, position at, json_t *value, formula_field *field)
{
    if (!json_is_number(value) && !json_is_string(value)) {
        return refuse_shape(in, row, at, value, "a number or a formula");
    }
    param_storage *const storage = in->storage;
    storage->formulas = must_grow((void *)storage->formulas, storage->formula_count, sizeof(formula *));
    storage->formulas[storage->formula_count++] = &field->program;
    field->json = value;
    field->key = keep(storage, must_copy(at.key));
    field->text = json_string_value(value);
    if (field->text == NULL) {
        field->program = formula_of_number(json_number_value(value));
        return true;
    }
    const formula_scope scope = {at.variables, storage->constants};
    return count_characters(in, value) &&
           (at.variables == NULL || formula_field_parse(field, scope, in->why));
}

/* ---- Lists and maps ---- */

/* Takes `key`, and frees it. */
static bool read_inner(reader *in, const param *row, position outer, char *key, json_t *value, void *field)
{
    outer.key = key;
    const bool read = read_value(in, row, outer, value, field);
    free(key);
    return read;
}

static void *allocate_items(reader *in, size_t count, size_t size)
{
    return count > 0 ? keep(in->storage, must_allocate(count * size)) : NULL;
}

static bool read_single(reader *in, const param *row, position at, json_t *value, void **items)
{
    *items = allocate_items(in, 1, row->item->size);
    return read_value(in, row->item, at, value, *items);
}

static bool read_list(reader *in, const param *row, position at, json_t *value, list_field *list)
{
    list->json = value;
    if (!json_is_array(value)) {
        list->is_single = true;
        list->count = 1;
        return row->takes_single ? read_single(in, row, at, value, &list->items)
                                 : refuse_shape(in, row, at, value, "a list");
    }
    if (!check_count(in, row, at, value, json_array_size(value))) {
        return false;
    }
    list->count = json_array_size(value);
    list->items = allocate_items(in, list->count, row->item->size);
    for (size_t i = 0; i < list->count; i++) {
        void *const item = (char *)list->items + i * row->item->size;
        if (!read_inner(in, row->item, at, must_format("%s[%zu]", at.key, i), json_array_get(value, i),
                        item)) {
            return false;
        }
    }
    return true;
}

static size_t count_entries(json_t *object)
{
    size_t count = 0;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (object, name, entry) {
        count += !json_is_null(entry);
    }
    return count;
}

static bool read_map(reader *in, const param *row, position at, json_t *value, map_field *map)
{
    map->json = value;
    if (!json_is_object(value)) {
        map->is_single = true;
        map->count = 1;
        return row->takes_single ? read_single(in, row, at, value, &map->items)
                                 : refuse_shape(in, row, at, value, "an object");
    }
    const size_t count = count_entries(value);
    if (!check_count(in, row, at, value, count)) {
        return false;
    }
    map->items = allocate_items(in, count, row->item->size);
    map->names = allocate_items(in, count, sizeof *map->names);
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (value, name, entry) {
        if (json_is_null(entry)) {
            continue;
        }
        void *const item = (char *)map->items + map->count * row->item->size;
        map->names[map->count++] = name;
        if (!read_inner(in, row->item, at, must_format("%s.%s", at.key, name), entry, item)) {
            return false;
        }
    }
    return true;
}

/* ---- Objects ---- */

static bool read_member(reader *in, const param *row, position outer, json_t *value, void *field)
{
    if (value == NULL || json_is_null(value)) {
        if (row->default_json == NULL) {
            return true;
        }
        outer.origin = DEFAULTED;
        value = load_default(in->storage, row);
    }
    if (outer.key != NULL) {
        return read_inner(in, row, outer, must_format("%s.%s", outer.key, row->key), value, field);
    }
    outer.key = row->key;
    in->formula_characters = 0;
    return read_value(in, row, outer, value, field) || blame(in->why, row->key);
}

static bool read_members(reader *in, const param *table, position at, const json_t *object, void *fields)
{
    for (const param *row = table; row->key != NULL; row++) {
        void *const field = (char *)fields + row->offset;
        if (row->type == PARAM_GROUP ? !read_members(in, row->members, at, object, field)
                                     : !read_member(in, row, at, json_object_get(object, row->key), field)) {
            return false;
        }
    }
    return true;
}

static bool check_required(const param *table, const char *name, const void *fields, failure *why)
{
    for (const param *row = table; row->key != NULL; row++) {
        const void *const field = (const char *)fields + row->offset;
        if (row->type == PARAM_GROUP && !check_required(row->members, name, field, why)) {
            return false;
        }
        if (row->required && *(const origin *)field == ABSENT) {
            return fail(why, FAIL_INVALID, row->key, "%.200s needs %s: %s", name, row->key, row->summary);
        }
    }
    return true;
}

static void list_keys(const param *table, phrase *keys)
{
    for (const param *row = table; row->key != NULL; row++) {
        const size_t length = strlen(keys->text);
        if (row->type == PARAM_GROUP) {
            list_keys(row->members, keys);
        } else {
            snprintf(keys->text + length, sizeof keys->text - length, "%s%s", length > 0 ? ", " : "",
                     row->key);
        }
    }
}

static bool refuse_key(const param *table, const char *name, const char *key, failure *why)
{
    text_guess guess = {.typed = key};
    params_guess_key(table, &guess);
    phrase keys = {""};
    list_keys(table, &keys);
    return fail(why, FAIL_INVALID, NULL, "%.200s has no key \"%.60s\"; did you mean \"%s\"? Its keys are: %s",
                name, key, guess.nearest, keys.text);
}

static bool check_keys(const param *table, const char *name, json_t *object, failure *why)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (params_find(table, key, NULL) == NULL) {
            return refuse_key(table, name, key, why);
        }
    }
    return true;
}

/* Copies the entries of an object to `respelled`, each under the table's spelling of its key. */
static bool respell_keys(const param *table, const char *name, json_t *object, json_t *respelled,
                         failure *why)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        const param *row = table;
        while (row->key != NULL && strcasecmp(row->key, key) != 0) {
            row++;
        }
        if (row->key == NULL) {
            return refuse_key(table, name, key, why);
        }
        if (json_object_get(respelled, row->key) != NULL) {
            return fail(why, FAIL_INVALID, NULL, "%.200s names %s twice", name, row->key);
        }
        if (!json_is_null(value)) {
            json_object_set(respelled, row->key, value);
        }
    }
    return true;
}

static bool read_object(reader *in, const param *row, position at, json_t *value, void *fields)
{
    if (!json_is_object(value)) {
        return refuse_shape(in, row, at, value, "an object");
    }
    json_t *const object = row->ignores_case ? json_object() : json_incref(value);
    const bool has_known_keys = row->ignores_case ? respell_keys(row->members, at.key, value, object, in->why)
                                                  : check_keys(row->members, at.key, value, in->why);
    const bool read = has_known_keys && check_count(in, row, at, value, count_entries(object)) &&
                      read_members(in, row->members, at, object, fields) &&
                      check_required(row->members, at.key, fields, in->why);
    json_decref(object);
    return read;
}

/* ---- Values of several forms ---- */

/* Whether a value is meant as this form, whatever else may be wrong with it. */
static bool has_form(const param *form, const json_t *value)
{
    switch (form->type) {
    case PARAM_FLAG:
        return json_is_boolean(value);
    case PARAM_CHOICE:
        return param_find_choice(form, value) >= 0;
    case PARAM_TEXT:
        return json_is_string(value);
    case PARAM_FILE:
        return param_looks_like_reference(value) || (json_is_string(value) && !form->is_binary);
    case PARAM_POINT:
    case PARAM_LIST:
        return json_is_array(value);
    case PARAM_MAP:
    case PARAM_STRUCT:
        return json_is_object(value);
    case PARAM_INTEGER:
        return json_is_number(value) ||
               (json_is_string(value) &&
                number_read_whole(json_string_value(value), &(whole_number){0}) != NUMBER_MALFORMED);
    default:
        return json_is_number(value) || json_is_string(value);
    }
}

static bool read_one_of(reader *in, const param *row, position at, json_t *value, void *fields)
{
    for (const param *form = row->one_of; form->key != NULL; form++) {
        if (has_form(form, value)) {
            return read_value(in, form, at, value, (char *)fields + form->offset);
        }
    }
    return refuse_shape(in, row, at, value, "of another type");
}

static bool read_value(reader *in, const param *row, position at, json_t *value, void *field)
{
    *(origin *)field = at.origin;
    if (row->variables != NULL) {
        at.variables = row->variables;
    }
    switch (row->type) {
    case PARAM_INTEGER:
        return (!row->takes_formula || count_characters(in, value)) &&
               param_read_rounded(row, at.key, value, in->storage->constants,
                                  &((integer_field *)field)->value, in->why);
    case PARAM_SEED:
        return param_read_seed(at.key, value, &((seed_field *)field)->value, in->why);
    case PARAM_REAL:
        return (!row->takes_formula || count_characters(in, value)) &&
               param_read_real(row, at.key, value, in->storage->constants, &((real_field *)field)->value,
                               in->why);
    case PARAM_FLAG:
        return param_read_flag(at.key, value, &((flag_field *)field)->value, in->why);
    case PARAM_CHOICE:
        return param_read_choice(row, at.key, value, &((choice_field *)field)->value, in->why);
    case PARAM_TEXT:
        return param_read_text(row, at.key, value, &((text_field *)field)->value, in->why);
    case PARAM_POINT:
        return param_read_point(row, at.key, value, field, in->why);
    case PARAM_FILE:
        return read_file(in, row, at, value, field);
    case PARAM_FORMULA:
        return read_formula(in, row, at, value, field);
    case PARAM_LIST:
        return read_list(in, row, at, value, field);
    case PARAM_MAP:
        return read_map(in, row, at, value, field);
    default:
        *(json_field *)field = (json_field){at.origin, value, keep(in->storage, must_copy(at.key))};
        if (row->one_of != NULL) {
            return read_one_of(in, row, at, value, field);
        }
        return row->type == PARAM_JSON || read_object(in, row, at, value, field);
    }
}

/* NOLINTEND(misc-no-recursion) */

bool params_read(const param *table, const char *name, const json_t *object, void *fields,
                 param_storage *storage, failure *why)
{
    reader in = {storage, .why = why};
    return read_members(&in, table, (position){.origin = GIVEN}, object, fields) &&
           check_required(table, name, fields, why);
}

bool params_read_flat(const param *table, const char *name, const json_t *object, void *fields, failure *why)
{
    param_storage storage = {0};
    const bool read = check_keys(table, name, (json_t *)object, why) &&
                      params_read(table, name, object, fields, &storage, why);
    param_storage_free(&storage);
    return read;
}
