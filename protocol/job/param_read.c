/* From JSON to the fields of a typed spec. */
#include "protocol/base/json_text.h"
#include "protocol/base/number.h"
#include "protocol/base/text.h"
#include "protocol/job/param.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

enum {
    LONGEST_QUOTED = 60
};

bool param_refuse(const char *key, const json_t *value, const char *wanted, failure *why)
{
    char *const given = json_write(value);
    const char *const cut = strlen(given) > LONGEST_QUOTED ? "..." : "";
    fail(why, FAIL_INVALID, key, "%s must be %s, not %.*s%s", key, wanted, LONGEST_QUOTED, given, cut);
    free(given);
    return false;
}

static bool refuse_value(const param *row, const json_t *value, const char *wanted, bool is_past_limit,
                         failure *why)
{
    param_refuse(row->key, value, wanted, why);
    why->code = is_past_limit ? FAIL_TOO_LARGE : FAIL_INVALID;
    return false;
}

/* Past 2^53 a double may not be what was typed, unless that had few digits, as 1e18 has. */
static number_status whole_from_real(double real, whole_number *number)
{
    real_text digits;
    if (fabs(real) < 0x1p53) {
        snprintf(digits.text, sizeof digits.text, "%.17g", real);
    } else {
        snprintf(digits.text, sizeof digits.text, "%.*g", DBL_DIG, real);
    }
    return strtod(digits.text, NULL) == real ? number_read_whole(digits.text, number) : NUMBER_FRACTION;
}

static number_status whole_from_json(const json_t *value, whole_number *number)
{
    if (json_is_integer(value)) {
        const json_int_t integer = json_integer_value(value);
        number->negative = integer < 0;
        number->magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
        return NUMBER_OK;
    }
    if (json_is_real(value)) {
        return whole_from_real(json_real_value(value), number);
    }
    return json_is_string(value) ? number_read_whole(json_string_value(value), number) : NUMBER_MALFORMED;
}

bool param_read_integer(const param *row, const json_t *value, int64_t *integer, failure *why)
{
    whole_number number = {0};
    const number_status status = whole_from_json(value, &number);
    const bool fits = status == NUMBER_OK && number.magnitude <= INT64_MAX;
    if (fits) {
        *integer = number.negative ? -(int64_t)number.magnitude : (int64_t)number.magnitude;
        if (*integer >= row->least && *integer <= row->most) {
            return true;
        }
    }

    phrase wanted;
    const bool inexact = status == NUMBER_FRACTION && fabs(json_real_value(value)) >= 0x1p53;
    snprintf(wanted.text, sizeof wanted.text, "a whole number from %" PRId64 " to %" PRId64 "%s", row->least,
             row->most, inexact ? ", written in full" : "");
    const bool is_too_far =
        status == NUMBER_OVERFLOW || (status == NUMBER_OK && number.magnitude > (uint64_t)row->most);
    const bool is_above = (is_too_far && !number.negative) || json_real_value(value) > (double)row->most;
    return refuse_value(row, value, wanted.text, row->most_is_capacity && is_above, why);
}

static bool read_seed(const param *row, const json_t *value, seed_field *field, failure *why)
{
    whole_number number = {0};
    if (whole_from_json(value, &number) != NUMBER_OK || number.negative) {
        return param_refuse(row->key, value, "a whole number from 0 to 2^64-1 (as a string above 2^63-1)",
                            why);
    }
    field->value = number.magnitude;
    return true;
}

bool param_read_real(const param *row, const json_t *value, double *real, failure *why)
{
    *real = json_number_value(value);
    const bool is_number =
        json_is_number(value) || (json_is_string(value) && number_read_real(json_string_value(value), real));
    const double least = (double)row->least;
    const double most = row->most == INT64_MAX ? INFINITY : (double)row->most;
    if (is_number && *real <= most && (row->above_least ? *real > least : *real >= least)) {
        return true;
    }
    phrase wanted;
    const int length = snprintf(wanted.text, sizeof wanted.text, "a number %s %" PRId64,
                                row->above_least ? "above" : "from", row->least);
    if (row->least == INT64_MIN) {
        snprintf(wanted.text, sizeof wanted.text, "a number");
    } else if (isfinite(most)) {
        snprintf(wanted.text + length, sizeof wanted.text - (size_t)length, " up to %" PRId64, row->most);
    }
    return refuse_value(row, value, wanted.text, row->most_is_capacity && is_number && *real > most, why);
}

static bool read_flag(const param *row, const json_t *value, flag_field *field, failure *why)
{
    field->value = json_is_true(value);
    return json_is_boolean(value) || param_refuse(row->key, value, "true or false", why);
}

static bool read_choice(const param *row, const json_t *value, choice_field *field, failure *why)
{
    for (int i = 0; json_is_string(value) && row->choices[i] != NULL; i++) {
        if (strcasecmp(json_string_value(value), row->choices[i]) == 0) {
            field->value = i;
            return true;
        }
    }
    return param_refuse(row->key, value, phrase_of_choices(row->choices).text, why);
}

static bool read_text(const param *row, const json_t *value, text_field *field, failure *why)
{
    field->value = json_string_value(value);
    if (field->value != NULL && text_characters(field->value) <= (size_t)row->most) {
        return true;
    }
    phrase wanted;
    snprintf(wanted.text, sizeof wanted.text, "a string of up to %" PRId64 " characters", row->most);
    return refuse_value(row, value, wanted.text, field->value != NULL, why);
}

static bool read_point(const param *row, const json_t *value, point_field *field, failure *why)
{
    if (json_array_size(value) != 2) {
        return param_refuse(row->key, value, "a list of two whole numbers, [x, y]", why);
    }
    return param_read_integer(row, json_array_get(value, 0), &field->x, why) &&
           param_read_integer(row, json_array_get(value, 1), &field->y, why);
}

static bool read_names(const param *row, json_t *value, names_field *field, failure *why)
{
    bool all_strings = json_is_array(value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        all_strings &= json_is_string(json_array_get(value, i));
    }
    field->value = value;
    return all_strings || param_refuse(row->key, value, "a list of strings", why);
}

static bool read_id(const json_t *value, int64_t *id)
{
    whole_number number = {0};
    const bool whole = whole_from_json(value, &number) == NUMBER_OK;
    *id = (int64_t)number.magnitude;
    return whole && !number.negative && *id > 0;
}

static bool is_sha256(const json_t *value)
{
    return json_string_length(value) == SHA256_DIGITS &&
           strspn(json_string_value(value), "0123456789abcdefABCDEF") == SHA256_DIGITS;
}

bool param_read_reference(const json_t *value, file_field *field)
{
    const json_t *const sha256 = json_object_get(value, "sha256");
    if (sha256 != NULL && !json_is_null(sha256) && !is_sha256(sha256)) {
        return false;
    }
    field->sha256 = json_string_value(sha256);
    const size_t other_keys = json_object_size(value) - (sha256 != NULL);
    if (other_keys == 1) {
        return read_id(json_object_get(value, "upload"), &field->upload);
    }
    field->name = json_string_at(value, "file");
    return other_keys == 2 && field->name != NULL && read_id(json_object_get(value, "job"), &field->job);
}

/* No output has a name as long as this cuts off. */
phrase reference_name(const file_field *field)
{
    phrase name;
    if (field->job == 0) {
        snprintf(name.text, sizeof name.text, "%" PRId64, field->upload);
    } else {
        snprintf(name.text, sizeof name.text, "%" PRId64 "/%.100s", field->job, field->name);
        text_make_utf8(name.text);
    }
    return name;
}

static bool read_file(const param *row, json_t *value, file_field *field, failure *why)
{
    if (json_is_string(value)) {
        field->text = value;
        return true;
    }
    if (row->takes_object && json_is_object(value) && json_object_get(value, "upload") == NULL &&
        json_object_get(value, "job") == NULL) {
        field->inline_object = value;
        return true;
    }
    return param_read_reference(value, field) ||
           param_refuse(row->key, value,
                        "the file's text, {\"upload\": ID} or {\"job\": ID, \"file\": NAME}, "
                        "where a \"sha256\" of 64 hex digits may follow",
                        why);
}

static bool read_field(const param *row, json_t *value, void *field, failure *why)
{
    switch (row->type) {
    case PARAM_INTEGER:
        return param_read_integer(row, value, &((integer_field *)field)->value, why);
    case PARAM_SEED:
        return read_seed(row, value, field, why);
    case PARAM_REAL:
        return param_read_real(row, value, &((real_field *)field)->value, why);
    case PARAM_FLAG:
        return read_flag(row, value, field, why);
    case PARAM_CHOICE:
        return read_choice(row, value, field, why);
    case PARAM_TEXT:
        return read_text(row, value, field, why);
    case PARAM_POINT:
        return read_point(row, value, field, why);
    case PARAM_NAMES:
        return read_names(row, value, field, why);
    case PARAM_FILE:
        return read_file(row, value, field, why);
    case PARAM_ANY:
        ((any_field *)field)->value = value;
        return true;
    }
    return false;
}

const param *params_find(const param *table, const char *key)
{
    for (const param *row = table; row->key != NULL; row++) {
        if (strcmp(row->key, key) == 0) {
            return row;
        }
    }
    return NULL;
}

bool params_read(const param *table, json_t *object, void *spec, failure *why)
{
    for (const param *row = table; row->key != NULL; row++) {
        origin *const field = (origin *)((char *)spec + row->offset);
        json_t *value = json_object_get(object, row->key);
        if (value != NULL && !json_is_null(value)) {
            *field = GIVEN;
        } else if (row->fallback != NULL) {
            *field = DEFAULTED;
            value = json_loads(row->fallback, JSON_DECODE_ANY, NULL);
            json_object_set_new(object, row->key, value); /* which keeps it alive for the field */
        } else {
            continue;
        }
        if (!read_field(row, value, field, why)) {
            return false;
        }
    }
    return true;
}

bool params_read_inner(const param *table, json_t *object, void *spec, failure *why)
{
    if (!json_is_object(object)) {
        return fail(why, FAIL_INVALID, NULL, "it must be an object, such as {\"%s\": ...}", table->key);
    }
    for (void *entry = json_object_iter(object); entry != NULL;
         entry = json_object_iter_next(object, entry)) {
        text_guess guess = {.typed = json_object_iter_key(entry)};
        for (const param *row = table; row->key != NULL; row++) {
            text_guess_consider(&guess, row->key);
        }
        if (params_find(table, guess.typed) == NULL) {
            return fail(why, FAIL_INVALID, NULL, "it has no key \"%.60s\"; did you mean \"%s\"?", guess.typed,
                        guess.nearest);
        }
    }
    return params_read(table, object, spec, why);
}

bool param_drop(origin *field, const char *key, const char *reason, failure *why)
{
    if (*field == GIVEN) {
        return fail(why, FAIL_INVALID, key, "%s does not apply %s; leave it out", key, reason);
    }
    *field = ABSENT;
    return true;
}

void param_default(integer_field *field, int64_t value)
{
    if (field->origin == ABSENT) {
        *field = (integer_field){DEFAULTED, value};
    }
}

void param_draw_seed(seed_field *seed)
{
    if (seed->origin != ABSENT) {
        return;
    }
    if (getentropy(&seed->value, sizeof seed->value) != 0) {
        abort(); /* only on a kernel from before 2014 */
    }
    *seed = (seed_field){DEFAULTED, seed->value >> 11};
}
