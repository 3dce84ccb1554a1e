#include "protocol/formats/yaml_scalar.h"

#include "protocol/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

static bool is_spelled(const char *text, const char *lower, const char *capitalized, const char *upper)
{
    return strcmp(text, lower) == 0 || strcmp(text, capitalized) == 0 || strcmp(text, upper) == 0;
}

static bool consists_of(const char *text, const char *characters)
{
    return *text != '\0' && text[strspn(text, characters)] == '\0';
}

static const char *past_sign(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

static json_t *value_of_real(double number)
{
    if (isinf(number)) {
        return json_string(number > 0 ? YAML_INFINITY : "-" YAML_INFINITY);
    }
    return json_real(number);
}

/* Each of these gives NULL for a text that is not of its type. */

static json_t *read_null(const char *text)
{
    const bool is_null = *text == '\0' || strcmp(text, "~") == 0 || is_spelled(text, "null", "Null", "NULL");
    return is_null ? json_null() : NULL;
}

static json_t *read_boolean(const char *text)
{
    if (is_spelled(text, "true", "True", "TRUE")) {
        return json_true();
    }
    return is_spelled(text, "false", "False", "FALSE") ? json_false() : NULL;
}

static double octal_as_real(const char *digits)
{
    double number = 0;
    for (; *digits != '\0'; digits++) {
        number = 8 * number + (*digits - '0');
    }
    return number;
}

/* One that is too large for 64 bits becomes a real. */
static json_t *read_integer(const char *text)
{
    int base = 10;
    if (strncmp(text, "0x", 2) == 0 && consists_of(text + 2, "0123456789abcdefABCDEF")) {
        base = 16;
    } else if (strncmp(text, "0o", 2) == 0 && consists_of(text + 2, "01234567")) {
        base = 8;
    } else if (!consists_of(past_sign(text), "0123456789")) {
        return NULL;
    }
    errno = 0;
    const long long number = strtoll(base == 10 ? text : text + 2, NULL, base);
    if (errno != ERANGE) {
        return json_integer(number);
    }
    return value_of_real(base == 8 ? octal_as_real(text + 2) : strtod(text, NULL));
}

static json_t *read_real(const char *text)
{
    if (is_spelled(past_sign(text), ".inf", ".Inf", ".INF")) {
        return value_of_real(*text == '-' ? -INFINITY : INFINITY);
    }
    if (is_spelled(text, ".nan", ".NaN", ".NAN")) {
        return json_string("NaN");
    }
    /* Without its words and its hexadecimal, strtod's grammar is YAML's. */
    if (!consists_of(text, "0123456789+-.eE")) {
        return NULL;
    }
    char *end = NULL;
    const double number = strtod(text, &end);
    return *end == '\0' ? value_of_real(number) : NULL;
}

/* YAML 1.2 dropped the digit separators of "1_000", but demes-python reads them. */
static json_t *read_separated(const char *text, json_t *(*read)(const char *text))
{
    const char *const first = past_sign(text);
    if (strchr(text, '_') == NULL || !isdigit((unsigned char)first[*first == '.'])) {
        return read(text);
    }
    char *const joined = must_allocate(strlen(text) + 1);
    for (char *to = joined; *text != '\0'; text++) {
        if (*text != '_') {
            *to++ = *text;
        }
    }
    json_t *const number = read(joined);
    free(joined);
    return number;
}

static json_t *read_separated_integer(const char *text)
{
    return read_separated(text, read_integer);
}

static json_t *read_separated_real(const char *text)
{
    return read_separated(text, read_real);
}

/* In the order in which a plain scalar is tried. */
static const struct {
    const char *tag;
    json_t *(*read)(const char *text);
} TYPES[] = {
    {YAML_NULL_TAG, read_null},
    {YAML_BOOL_TAG, read_boolean},
    {YAML_INT_TAG, read_separated_integer},
    {YAML_FLOAT_TAG, read_separated_real},
    {YAML_STR_TAG, json_string},
};

json_t *yaml_scalar_plain(const char *text)
{
    json_t *value = NULL;
    for (size_t i = 0; i < COUNT_OF(TYPES) && value == NULL; i++) {
        value = TYPES[i].read(text);
    }
    return value;
}

json_t *yaml_scalar_tagged(const char *text, const char *tag)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (strcmp(tag, TYPES[i].tag) == 0) {
            return TYPES[i].read(text);
        }
    }
    return NULL;
}
