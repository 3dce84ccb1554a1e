#include "protocol/job/param_scalar.h"

#include "protocol/base/json_text.h"
#include "protocol/base/number.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_QUOTED_BYTES = 60,
    MAX_FILE_NAME_BYTES = 4096
};

bool param_refuse(const char *key, const json_t *value, const char *expected, failure *why)
{
    char *const given = json_write(value);
    const char *const cut = strlen(given) > MAX_QUOTED_BYTES ? "..." : "";
    fail(why, FAIL_INVALID, key, "%.200s must be %s, not %.*s%s", key, expected, MAX_QUOTED_BYTES, given,
         cut);
    free(given);
    return blame_outermost(why);
}

static bool refuse_range(const char *key, const json_t *value, const char *expected, bool is_too_large,
                         failure *why)
{
    param_refuse(key, value, expected, why);
    why->code = is_too_large ? FAIL_TOO_LARGE : FAIL_INVALID;
    return false;
}

/* Past 2^53 a double may not be what was typed, unless that had few digits, as 1e18 has. */
static number_status whole_from_real(double real, whole_number *number)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.*g", fabs(real) < 0x1p53 ? DBL_DECIMAL_DIG : DBL_DIG, real);
    return strtod(digits, NULL) == real ? number_read_whole(digits, number) : NUMBER_FRACTION;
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

bool param_read_integer(const param *row, const char *key, const json_t *value, int64_t *integer,
                        failure *why)
{
    const int64_t min = param_is_limited(row) && isfinite(row->min) ? (int64_t)row->min : -INT64_MAX;
    const int64_t max = param_is_limited(row) && isfinite(row->max) ? (int64_t)row->max : INT64_MAX;
    whole_number number = {0};
    const number_status status = whole_from_json(value, &number);
    if (status == NUMBER_OK && number.magnitude <= INT64_MAX) {
        *integer = number.negative ? -(int64_t)number.magnitude : (int64_t)number.magnitude;
        if (*integer >= min && *integer <= max) {
            return true;
        }
    }

    phrase expected;
    const bool is_inexact = status == NUMBER_FRACTION && fabs(json_real_value(value)) >= 0x1p53;
    snprintf(expected.text, sizeof expected.text, "a whole number from %" PRId64 " to %" PRId64 "%s", min,
             max, is_inexact ? ", written in full" : "");
    const bool is_too_far =
        status == NUMBER_OVERFLOW || (status == NUMBER_OK && number.magnitude > (uint64_t)max);
    const bool is_above = (is_too_far && !number.negative) || json_real_value(value) > (double)max;
    return refuse_range(key, value, expected.text, row->max_is_capacity && is_above, why);
}

bool param_read_seed(const char *key, const json_t *value, uint64_t *seed, failure *why)
{
    whole_number number = {0};
    if (whole_from_json(value, &number) != NUMBER_OK || number.negative) {
        return param_refuse(key, value, "a whole number from 0 to 2^64-1 (as a string above 2^63-1)", why);
    }
    *seed = number.magnitude;
    return true;
}

static bool evaluate_constant(const char *key, const char *text, formula_constants constants, double *real,
                              failure *why)
{
    formula compiled;
    if (!formula_parse(text, (formula_scope){.constants = constants}, &compiled, why)) {
        return blame_within(why, key);
    }
    *real = formula_constant_value(&compiled);
    formula_free(&compiled);
    return true;
}

bool param_read_rounded(const param *row, const char *key, const json_t *value, formula_constants constants,
                        int64_t *integer, failure *why)
{
    const char *const text = json_string_value(value);
    if (!row->takes_formula || text == NULL ||
        number_read_whole(text, &(whole_number){0}) != NUMBER_MALFORMED) {
        return param_read_integer(row, key, value, integer, why);
    }
    double real = 0;
    if (!evaluate_constant(key, text, constants, &real, why)) {
        return false;
    }
    json_t *const rounded = isfinite(real) ? json_real(round(real)) : NULL;
    const bool read = param_read_integer(row, key, rounded != NULL ? rounded : value, integer, why);
    json_decref(rounded);
    return read;
}

/* "a number from 0 up to 1" */
static phrase describe_real(const param *row)
{
    char lower[48] = "";
    char upper[48] = "";
    if (param_is_limited(row) && isfinite(row->min)) {
        snprintf(lower, sizeof lower, " %s %.15g", row->excludes_min ? "above" : "from", row->min);
    }
    if (param_is_limited(row) && isfinite(row->max)) {
        snprintf(upper, sizeof upper, " up to %.15g", row->max);
    }
    phrase expected;
    snprintf(expected.text, sizeof expected.text, "a number%s%s%s",
             row->takes_formula ? " or a constant formula" : "", lower, upper);
    return expected;
}

static bool is_in_range(const param *row, double real)
{
    return !param_is_limited(row) ||
           (real <= row->max && (row->excludes_min ? real > row->min : real >= row->min));
}

bool param_read_real(const param *row, const char *key, const json_t *value, formula_constants constants,
                     double *real, failure *why)
{
    const char *const text = json_string_value(value);
    *real = json_is_number(value) ? json_number_value(value) : NAN;
    if (text != NULL && row->takes_formula) {
        if (!evaluate_constant(key, text, constants, real, why)) {
            return false;
        }
    } else if (text != NULL && !number_read_real(text, real)) {
        *real = NAN;
    }
    if (isfinite(*real) && is_in_range(row, *real)) {
        return true;
    }
    const bool is_too_large = row->max_is_capacity && isfinite(*real) && *real > row->max;
    return refuse_range(key, value, describe_real(row).text, is_too_large, why);
}

bool param_read_flag(const char *key, const json_t *value, bool *flag, failure *why)
{
    *flag = json_is_true(value);
    return json_is_boolean(value) || param_refuse(key, value, "true or false", why);
}

int param_find_choice(const param *row, const json_t *value)
{
    for (int i = 0; json_is_string(value) && row->choices[i] != NULL; i++) {
        if (strcasecmp(json_string_value(value), row->choices[i]) == 0) {
            return i;
        }
    }
    return -1;
}

bool param_read_choice(const param *row, const char *key, const json_t *value, int *choice, failure *why)
{
    *choice = param_find_choice(row, value);
    return *choice >= 0 || param_refuse(key, value, phrase_of_choices(row->choices).text, why);
}

bool param_read_text(const param *row, const char *key, const json_t *value, const char **text, failure *why)
{
    *text = json_string_value(value);
    if (!param_is_limited(row)) {
        return *text != NULL || param_refuse(key, value, "a string", why);
    }
    if (*text != NULL && (double)text_characters(*text) <= row->max) {
        return true;
    }
    phrase expected;
    snprintf(expected.text, sizeof expected.text, "a string of up to %.0f characters", row->max);
    return refuse_range(key, value, expected.text, *text != NULL, why);
}

bool param_read_point(const param *row, const char *key, const json_t *value, point_field *point,
                      failure *why)
{
    if (json_array_size(value) != 2) {
        return param_refuse(key, value, "a list of two whole numbers, [x, y]", why);
    }
    return param_read_integer(row, key, json_array_get(value, 0), &point->x, why) &&
           param_read_integer(row, key, json_array_get(value, 1), &point->y, why);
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

bool param_looks_like_reference(const json_t *value)
{
    return json_object_get(value, "upload") != NULL || json_object_get(value, "job") != NULL;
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

/* One short line that ends as "model.yaml" does. */
static bool looks_like_file_name(const char *text)
{
    if (strnlen(text, MAX_FILE_NAME_BYTES) == MAX_FILE_NAME_BYTES || strpbrk(text, "\r\n!{") != NULL) {
        return false;
    }
    const char *const dot = strrchr(text, '.');
    return dot != NULL && dot > text && strlen(dot + 1) >= 2 &&
           text_has_only(dot + 1, "abcdefghijklmnopqrstuvwxyz");
}

void param_explain_file_name(const char *key, const json_t *value, failure *why)
{
    const char *const text = json_string_value(value);
    if (text != NULL && looks_like_file_name(text)) {
        fail(why, FAIL_INVALID, key,
             "%.100s: \"%.120s\" is a file's name, not its content; send the file itself (@%.120s in "
             "gpusimctl, a Path in Python, or --input for gpusim-worker)",
             key, text, text + (*text == '@'));
        blame_outermost(why);
    }
}

bool param_read_file(const param *row, const char *key, json_t *value, file_field *file, failure *why)
{
    if (json_is_string(value) && !row->is_binary) {
        file->text = value;
        return true;
    }
    if (row->takes_object && json_is_object(value) && !param_looks_like_reference(value)) {
        file->inline_object = value;
        return true;
    }
    if (param_read_reference(value, file)) {
        return true;
    }
    phrase expected;
    snprintf(
        expected.text, sizeof expected.text,
        "%s{\"upload\": ID} or {\"job\": ID, \"file\": NAME}, where a \"sha256\" of 64 hex digits may follow",
        row->is_binary ? "" : "the file's text, ");
    param_refuse(key, value, expected.text, why);
    param_explain_file_name(key, value, why);
    return false;
}
