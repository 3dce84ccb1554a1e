/* From a parameter table to JSON: a typed spec's values, and the table's own JSON Schema. */
#include "protocol/job/param.h"

#include <inttypes.h>

static json_t *seed_to_json(uint64_t seed)
{
    return seed <= INT64_MAX ? json_integer((json_int_t)seed) : json_sprintf("%" PRIu64, seed);
}

static json_t *point_to_json(const point_field *point)
{
    return json_pack("[I, I]", (json_int_t)point->x, (json_int_t)point->y);
}

static json_t *file_to_json(const file_field *file)
{
    if (file->text != NULL || file->inline_object != NULL) {
        return json_incref(file->text != NULL ? file->text : file->inline_object);
    }
    if (file->upload != 0) {
        return json_pack("{s:I}", "upload", (json_int_t)file->upload);
    }
    return json_pack("{s:I, s:s}", "job", (json_int_t)file->job, "file", file->name);
}

static json_t *field_to_json(const param *row, const void *field)
{
    switch (row->type) {
    case PARAM_INTEGER:
        return json_integer(((const integer_field *)field)->value);
    case PARAM_SEED:
        return seed_to_json(((const seed_field *)field)->value);
    case PARAM_REAL:
        return json_real(((const real_field *)field)->value);
    case PARAM_FLAG:
        return json_boolean(((const flag_field *)field)->value);
    case PARAM_CHOICE:
        return json_string(row->choices[((const choice_field *)field)->value]);
    case PARAM_TEXT:
        return json_string(((const text_field *)field)->value);
    case PARAM_POINT:
        return point_to_json(field);
    case PARAM_NAMES:
        return json_incref(((const names_field *)field)->value);
    case PARAM_FILE:
        return file_to_json(field);
    case PARAM_ANY:
        return json_incref(((const any_field *)field)->value);
    }
    return NULL;
}

void params_write(const param *table, const void *spec, json_t *object)
{
    for (const param *row = table; row->key != NULL; row++) {
        const origin *const field = (const origin *)((const char *)spec + row->offset);
        if (*field != ABSENT) {
            json_object_set_new(object, row->key, field_to_json(row, field));
        }
    }
}

static json_t *range_schema(const char *type, const param *row)
{
    return json_pack("{s:s, s:I, s:o*}", "type", type, row->above_least ? "exclusiveMinimum" : "minimum",
                     (json_int_t)row->least, "maximum",
                     row->most < INT64_MAX ? json_integer(row->most) : NULL);
}

static json_t *choice_schema(const param *row)
{
    json_t *const names = json_array();
    for (const char *const *name = row->choices; *name != NULL; name++) {
        json_array_append_new(names, json_string(*name));
    }
    return json_pack("{s:s, s:o}", "type", "string", "enum", names);
}

static json_t *file_schema(void)
{
    return json_pack("{s:[s, s], s:s, s:{s:{s:s}, s:{s:s}, s:{s:s}, s:{s:s}}}", "type", "string", "object",
                     "format", "file", "properties", "upload", "type", "integer", "job", "type", "integer",
                     "file", "type", "string", "sha256", "type", "string");
}

static json_t *type_schema(const param *row)
{
    switch (row->type) {
    case PARAM_INTEGER:
        return range_schema("integer", row);
    case PARAM_SEED:
        return json_pack("{s:[s, s], s:i}", "type", "integer", "string", "minimum", 0);
    case PARAM_REAL:
        return range_schema("number", row);
    case PARAM_FLAG:
        return json_pack("{s:s}", "type", "boolean");
    case PARAM_CHOICE:
        return choice_schema(row);
    case PARAM_TEXT:
        return json_pack("{s:s, s:I}", "type", "string", "maxLength", (json_int_t)row->most);
    case PARAM_POINT:
        return json_pack("{s:s, s:o, s:i, s:i}", "type", "array", "items", range_schema("integer", row),
                         "minItems", 2, "maxItems", 2);
    case PARAM_NAMES:
        return json_pack("{s:s, s:{s:s}}", "type", "array", "items", "type", "string");
    case PARAM_FILE:
        return file_schema();
    case PARAM_ANY:
        return json_loads(row->schema, 0, NULL);
    }
    return NULL;
}

void params_describe(const param *table, json_t *properties)
{
    for (const param *row = table; row->key != NULL; row++) {
        json_t *const schema = type_schema(row);
        json_object_set_new(schema, "description", json_string(row->summary));
        if (row->fallback != NULL) {
            json_object_set_new(schema, "default", json_loads(row->fallback, JSON_DECODE_ANY, NULL));
        }
        json_object_set_new(properties, row->key, schema);
    }
}
