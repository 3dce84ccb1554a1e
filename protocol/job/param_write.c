/* From the fields of a typed spec to the JSON of a recorded spec. */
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
    case PARAM_FILE:
        return file_to_json(field);
    case PARAM_FORMULA:
        return json_incref(((const formula_field *)field)->json);
    case PARAM_LIST:
        return json_incref(((const list_field *)field)->json);
    case PARAM_MAP:
        return json_incref(((const map_field *)field)->json);
    default:
        return json_incref(((const json_field *)field)->json);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's groups */
void params_write(const param *table, const void *fields, json_t *object)
{
    for (const param *row = table; row->key != NULL; row++) {
        const void *const field = (const char *)fields + row->offset;
        if (row->type == PARAM_GROUP) {
            params_write(row->members, field, object);
        } else if (*(const origin *)field != ABSENT) {
            json_object_set_new(object, row->key, field_to_json(row, field));
        }
    }
}
