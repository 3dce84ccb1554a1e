#include "protocol/formats/demes/fields.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/identifier.h"
#include "protocol/formats/demes/instance.h"
#include "protocol/formats/yaml_scalar.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FORMULA_CHARACTERS = 1 << 20,
    MAX_NAME_BYTES = 255 /* a name among the defaults is looked up at every use */
};

typedef enum {
    MAPPING,
    TEXT,
    NONEMPTY_TEXT,
    NAME,
    POSITIVE, /* this and the rest are numbers */
    START_TIME,
    END_TIME,
    RATE,
    PROPORTION
} value_type;

static const char *const EXPECTATIONS[] = {
    [MAPPING] = "a mapping of keys to values",
    [TEXT] = "a string",
    [NONEMPTY_TEXT] = "a string that is not empty",
    [NAME] = "a name of letters, digits and underscores that does not begin with a digit",
    [POSITIVE] = "a finite number above 0",
    [START_TIME] = "a number above 0 or Infinity",
    [END_TIME] = "a finite number, 0 or more",
    [RATE] = "a number from 0 to 1",
    [PROPORTION] = "a number above 0 and at most 1",
};

struct demes_field {
    const char *key;
    value_type type;
    bool is_list;
    bool has_no_default;
};

const demes_field *const DEMES_MODEL_FIELDS = (const demes_field[]){
    {"description", .type = TEXT},
    {"doi", .type = NONEMPTY_TEXT, .is_list = true},
    {"metadata", .type = MAPPING},
    {"time_units", .type = TEXT},
    {"generation_time", .type = POSITIVE},
    {"defaults", .type = MAPPING},
    {"demes", .type = MAPPING, .is_list = true},
    {"migrations", .type = MAPPING, .is_list = true},
    {"pulses", .type = MAPPING, .is_list = true},
    {0},
};

const demes_field *const DEMES_DEFAULTS_FIELDS = (const demes_field[]){
    {"deme", .type = MAPPING},
    {"epoch", .type = MAPPING},
    {"migration", .type = MAPPING},
    {"pulse", .type = MAPPING},
    {0},
};

const demes_field *const DEMES_DEME_FIELDS = (const demes_field[]){
    {"name", .type = NAME, .has_no_default = true},
    {"description", .type = TEXT},
    {"ancestors", .type = NAME, .is_list = true},
    {"proportions", .type = PROPORTION, .is_list = true},
    {"start_time", .type = START_TIME},
    {"defaults", .type = MAPPING, .has_no_default = true},
    {"epochs", .type = MAPPING, .is_list = true, .has_no_default = true},
    {0},
};

const demes_field *const DEMES_DEME_DEFAULTS_FIELDS = (const demes_field[]){
    {"epoch", .type = MAPPING},
    {0},
};

const demes_field *const DEMES_EPOCH_FIELDS = (const demes_field[]){
    {"end_time", .type = END_TIME},
    {"start_size", .type = POSITIVE},
    {"end_size", .type = POSITIVE},
    {"size_function", .type = TEXT},
    {"selfing_rate", .type = RATE},
    {"cloning_rate", .type = RATE},
    {0},
};

const demes_field *const DEMES_MIGRATION_FIELDS = (const demes_field[]){
    {"demes", .type = NAME, .is_list = true},
    {"source", .type = NAME},
    {"dest", .type = NAME},
    {"start_time", .type = START_TIME},
    {"end_time", .type = END_TIME},
    {"rate", .type = RATE},
    {0},
};

const demes_field *const DEMES_PULSE_FIELDS = (const demes_field[]){
    {"sources", .type = NAME, .is_list = true},
    {"dest", .type = NAME},
    {"time", .type = POSITIVE},
    {"proportions", .type = PROPORTION, .is_list = true},
    {0},
};

/* NaN for what is not a number, so that it is in no range. */
static double number_of(const json_t *value)
{
    if (json_is_string(value) && strcmp(json_string_value(value), YAML_INFINITY) == 0) {
        return INFINITY;
    }
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool is_in_range(double number, value_type type)
{
    switch (type) {
    case POSITIVE:
        return number > 0 && isfinite(number);
    case START_TIME:
        return number > 0;
    case END_TIME:
        return number >= 0 && isfinite(number);
    case RATE:
        return number >= 0 && number <= 1;
    default:
        return number > 0 && number <= 1;
    }
}

static bool has_type(const json_t *value, value_type type)
{
    switch (type) {
    case MAPPING:
        return json_is_object(value);
    case TEXT:
        return json_is_string(value);
    case NONEMPTY_TEXT:
        return json_string_length(value) > 0;
    case NAME:
        return json_is_string(value) && demes_is_identifier(json_string_value(value));
    default:
        return is_in_range(number_of(value), type);
    }
}

static phrase phrase_of_value(const json_t *value)
{
    phrase quoted;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        return (phrase){"a mapping"};
    case JSON_ARRAY:
        return (phrase){"a list"};
    case JSON_STRING:
        snprintf(quoted.text, sizeof quoted.text, "\"%.60s\"", json_string_value(value));
        return quoted;
    case JSON_TRUE:
        return (phrase){"true"};
    case JSON_FALSE:
        return (phrase){"false"};
    case JSON_NULL:
        return (phrase){"null; give a value or leave it out"};
    default:
        return demes_phrase_of_number(json_number_value(value));
    }
}

static const char *each_item_of(const demes_field *field)
{
    return field->is_list ? "each item of " : "";
}

bool demes_check_formula(const demes_formula *written, double value, failure *why)
{
    const demes_field *const field = written->field;
    return is_in_range(value, field->type) ||
           fail(why, FAIL_INVALID, NULL, "%s: %s%s must be %s, but \"%.60s\" is %s", written->place,
                each_item_of(field), field->key, EXPECTATIONS[field->type], written->text,
                demes_phrase_of_number(value).text);
}

static bool add_formula(demes_resolver *resolver, const demes_field *field, const char *text)
{
    resolver->formula_characters += strlen(text);
    if (!demes_check_limit(resolver, resolver->formula_characters, MAX_FORMULA_CHARACTERS,
                           "characters in all of a model's formulas")) {
        return false;
    }
    formula program;
    failure *const why = resolver->why;
    if (!formula_parse(text, *resolver->scope, &program, why)) {
        return fail(why, why->code, NULL, "%s: %s \"%.60s\": %s", resolver->place.text, field->key, text,
                    why->detail);
    }
    demes_template *const model = resolver->model;
    model->formulas = must_grow(model->formulas, (size_t)model->formula_count, sizeof *model->formulas);
    model->formulas[model->formula_count] =
        (demes_formula){program, text, field, must_copy(resolver->place.text)};
    json_object_set_new(model->formula_indexes, text, json_integer(model->formula_count++));
    return true;
}

static bool check_item(demes_resolver *resolver, const demes_field *field, const json_t *item)
{
    const bool is_formula = field->type >= POSITIVE && json_is_string(item) && isnan(number_of(item));
    if (is_formula && resolver->scope != NULL) {
        return add_formula(resolver, field, json_string_value(item));
    }
    if (!has_type(item, field->type)) {
        return demes_refuse(resolver, "%s%s must be %s, not %s%s", each_item_of(field), field->key,
                            EXPECTATIONS[field->type], phrase_of_value(item).text,
                            is_formula ? "; a formula needs constants in the spec" : "");
    }
    return field->type != NAME ||
           demes_check_limit(resolver, json_string_length(item), MAX_NAME_BYTES, "bytes in a deme's name");
}

static bool check_value(demes_resolver *resolver, const demes_field *field, const json_t *value)
{
    if (!field->is_list) {
        return check_item(resolver, field, value);
    }
    if (!json_is_array(value)) {
        return demes_refuse(resolver, "%s must be a list, not %s", field->key, phrase_of_value(value).text);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!check_item(resolver, field, json_array_get(value, i))) {
            return false;
        }
    }
    return true;
}

static const demes_field *find_field(const demes_field *fields, const char *key)
{
    for (const demes_field *field = fields; field->key != NULL; field++) {
        if (strcmp(field->key, key) == 0) {
            return field;
        }
    }
    return NULL;
}

bool demes_key_takes_numbers(const char *key)
{
    const demes_field *const tables[] = {DEMES_MODEL_FIELDS, DEMES_DEME_FIELDS, DEMES_EPOCH_FIELDS,
                                         DEMES_MIGRATION_FIELDS, DEMES_PULSE_FIELDS};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const demes_field *const field = find_field(tables[i], key);
        if (field != NULL) {
            return field->type >= POSITIVE;
        }
    }
    return false;
}

static bool refuse_unknown_key(const demes_resolver *resolver, const demes_field *fields, const char *key)
{
    text_guess guess = {.typed = key};
    for (const demes_field *field = fields; field->key != NULL; field++) {
        text_guess_consider(&guess, field->key);
    }
    return demes_refuse(resolver, "there is no key \"%.60s\" here; did you mean \"%s\"?", key, guess.nearest);
}

bool demes_check_fields(demes_resolver *resolver, const json_t *mapping, const demes_field *fields)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach ((json_t *)mapping, key, value) {
        const demes_field *const field = find_field(fields, key);
        if (field == NULL) {
            return refuse_unknown_key(resolver, fields, key);
        }
        if (!check_value(resolver, field, value)) {
            return false;
        }
    }
    return true;
}

bool demes_check_defaults(demes_resolver *resolver, const json_t *mapping, const demes_field *fields)
{
    for (const demes_field *field = fields; field->key != NULL; field++) {
        if (field->has_no_default && json_object_get(mapping, field->key) != NULL) {
            return demes_refuse(resolver, "%s cannot have a default; give it in each deme", field->key);
        }
    }
    return demes_check_fields(resolver, mapping, fields);
}

const json_t *demes_value(const demes_entry *entry, const char *key)
{
    const json_t *value = json_object_get(entry->own, key);
    if (value == NULL) {
        value = json_object_get(entry->deme_defaults, key);
    }
    return value != NULL ? value : json_object_get(entry->model_defaults, key);
}

demes_number demes_number_at(const demes_resolver *resolver, const demes_entry *entry, const char *key)
{
    return demes_number_of(resolver, demes_value(entry, key));
}

bool demes_require(const demes_resolver *resolver, const demes_entry *entry, const char *key)
{
    return demes_value(entry, key) != NULL || demes_refuse(resolver, "%s is required", key);
}
