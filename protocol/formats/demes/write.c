#include "protocol/formats/demes/write.h"

#include "protocol/formats/demes/fields.h"
#include "protocol/formats/yaml_scalar.h"
#include "protocol/formats/yaml_write.h"

static json_t *value_of(const demes_template *parsed, const double *point, json_t *number)
{
    const json_t *const index = json_object_get(parsed->formula_indexes, json_string_value(number));
    if (index == NULL) {
        return json_incref(number);
    }
    const double value = formula_evaluate(&parsed->formulas[json_integer_value(index)].program, point);
    return isinf(value) ? json_string(YAML_INFINITY) : json_real(value);
}

/* A copy, since an alias shares its anchor's value. `key` is that of the nearest mapping. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a model's mappings */
static json_t *with_values(const demes_template *parsed, const double *point, const char *key, json_t *given)
{
    if (json_is_array(given)) {
        json_t *const list = json_array();
        for (size_t i = 0; i < json_array_size(given); i++) {
            json_array_append_new(list, with_values(parsed, point, key, json_array_get(given, i)));
        }
        return list;
    }
    if (json_is_object(given) && strcmp(key, "metadata") != 0) {
        json_t *const mapping = json_object();
        const char *inner_key = NULL;
        json_t *inner = NULL;
        json_object_foreach (given, inner_key, inner) {
            json_object_set_new(mapping, inner_key, with_values(parsed, point, inner_key, inner));
        }
        return mapping;
    }
    return demes_key_takes_numbers(key) ? value_of(parsed, point, given) : json_incref(given);
}

char *demes_write(const demes_template *parsed, const double *point)
{
    json_t *const document = with_values(parsed, point, "", parsed->document);
    char *const text = yaml_write(document);
    json_decref(document);
    return text;
}
