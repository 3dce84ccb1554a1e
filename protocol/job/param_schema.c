/*
 * From a parameter table to JSON Schema. It describes the plain way to write each value: that a number may
 * also be a string, or a choice be in capitals, is left unsaid.
 */
#include "protocol/job/param.h"

/* NOLINTBEGIN(misc-no-recursion): no deeper than the table */

static json_t *row_schema(const param *row);

static json_t *limit_to_json(double limit)
{
    return limit == floor(limit) && fabs(limit) < 0x1p63 ? json_integer((json_int_t)limit) : json_real(limit);
}

static json_t *with_limits(json_t *schema, const param *row, const char *min_keyword, const char *max_keyword)
{
    if (param_is_limited(row) && isfinite(row->min)) {
        json_object_set_new(schema, min_keyword, limit_to_json(row->min));
    }
    if (param_is_limited(row) && isfinite(row->max)) {
        json_object_set_new(schema, max_keyword, limit_to_json(row->max));
    }
    return schema;
}

static json_t *number_schema(const param *row, const char *type)
{
    json_t *const schema = row->takes_formula ? json_pack("{s:[s, s]}", "type", type, "string")
                                              : json_pack("{s:s}", "type", type);
    return with_limits(schema, row, row->excludes_min ? "exclusiveMinimum" : "minimum", "maximum");
}

static json_t *choice_schema(const param *row)
{
    json_t *const names = json_array();
    for (const char *const *name = row->choices; *name != NULL; name++) {
        json_array_append_new(names, json_string(*name));
    }
    return json_pack("{s:s, s:o}", "type", "string", "enum", names);
}

static json_t *file_schema(const param *row)
{
    json_t *const type = row->is_binary ? json_string("object") : json_pack("[s, s]", "string", "object");
    return json_pack("{s:o, s:s, s:{s:{s:s}, s:{s:s}, s:{s:s}, s:{s:s}}}", "type", type, "format", "file",
                     "properties", "upload", "type", "integer", "job", "type", "integer", "file", "type",
                     "string", "sha256", "type", "string");
}

static void add_type(json_t *types, json_t *type)
{
    for (size_t i = 0; i < json_array_size(types); i++) {
        if (json_equal(json_array_get(types, i), type)) {
            return;
        }
    }
    json_array_append(types, type);
}

/* Adds the type of a schema, or each of its types, to a list without repeats. */
static void add_types(json_t *types, const json_t *schema)
{
    json_t *const type = json_object_get(schema, "type");
    if (json_is_string(type)) {
        add_type(types, type);
    }
    for (size_t i = 0; i < json_array_size(type); i++) {
        add_type(types, json_array_get(type, i));
    }
}

/* Takes `forms`. Their types are listed too, for a reader that does not look into "anyOf". */
static json_t *any_of(json_t *forms)
{
    json_t *const types = json_array();
    for (size_t i = 0; i < json_array_size(forms); i++) {
        add_types(types, json_array_get(forms, i));
    }
    return json_pack("{s:o, s:o}", "type", types, "anyOf", forms);
}

static json_t *collection_schema(const param *row)
{
    json_t *schema = NULL;
    if (row->type == PARAM_LIST) {
        schema = json_pack("{s:s, s:o}", "type", "array", "items", row_schema(row->item));
        with_limits(schema, row, "minItems", "maxItems");
    } else {
        schema = json_pack("{s:s, s:o}", "type", "object", "additionalProperties", row_schema(row->item));
        with_limits(schema, row, "minProperties", "maxProperties");
    }
    return row->takes_single ? any_of(json_pack("[o, o]", row_schema(row->item), schema)) : schema;
}

static json_t *struct_schema(const param *row)
{
    if (row->one_of == NULL) {
        return with_limits(params_schema(row->members), row, "minProperties", "maxProperties");
    }
    json_t *const forms = json_array();
    for (const param *form = row->one_of; form->key != NULL; form++) {
        json_array_append_new(forms, row_schema(form));
    }
    return any_of(forms);
}

static json_t *type_schema(const param *row)
{
    switch (row->type) {
    case PARAM_INTEGER:
        return number_schema(row, "integer");
    case PARAM_SEED:
        return json_pack("{s:[s, s], s:i}", "type", "integer", "string", "minimum", 0);
    case PARAM_REAL:
        return number_schema(row, "number");
    case PARAM_FLAG:
        return json_pack("{s:s}", "type", "boolean");
    case PARAM_CHOICE:
        return choice_schema(row);
    case PARAM_TEXT:
        return with_limits(json_pack("{s:s}", "type", "string"), row, "minLength", "maxLength");
    case PARAM_POINT:
        return json_pack("{s:s, s:o, s:i, s:i}", "type", "array", "items", number_schema(row, "integer"),
                         "minItems", 2, "maxItems", 2);
    case PARAM_FILE:
        return file_schema(row);
    case PARAM_FORMULA:
        return json_pack("{s:[s, s], s:s}", "type", "number", "string", "format", "formula");
    case PARAM_LIST:
    case PARAM_MAP:
        return collection_schema(row);
    case PARAM_STRUCT:
        return struct_schema(row);
    default:
        return json_object();
    }
}

static json_t *row_schema(const param *row)
{
    json_t *const schema = type_schema(row);
    if (row->nullable) {
        json_t *const types = json_array();
        add_types(types, schema);
        json_array_append_new(types, json_string("null"));
        json_object_set_new(schema, "type", types);
    }
    if (row->format != NULL) {
        json_object_set_new(schema, "format", json_string(row->format));
    }
    if (row->summary != NULL) {
        json_object_set_new(schema, "description", json_string(row->summary));
    }
    if (row->default_json != NULL) {
        json_object_set_new(schema, "default", json_loads(row->default_json, JSON_DECODE_ANY, NULL));
    }
    return schema;
}

static void add_properties(const param *table, json_t *properties, json_t *required)
{
    for (const param *row = table; row->key != NULL; row++) {
        if (row->type == PARAM_GROUP) {
            add_properties(row->members, properties, required);
            continue;
        }
        json_object_set_new(properties, row->key, row_schema(row));
        if (row->required) {
            json_array_append_new(required, json_string(row->key));
        }
    }
}

json_t *params_schema(const param *table)
{
    json_t *const properties = json_object();
    json_t *const required = json_array();
    add_properties(table, properties, required);
    json_t *const schema =
        json_pack("{s:s, s:o, s:O*, s:b}", "type", "object", "properties", properties, "required",
                  json_array_size(required) > 0 ? required : NULL, "additionalProperties", false);
    json_decref(required);
    return schema;
}

/* NOLINTEND(misc-no-recursion) */
