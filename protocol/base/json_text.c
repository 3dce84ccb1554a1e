#include "protocol/base/json_text.h"

#include "protocol/base/number.h"
#include "protocol/base/text.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

/* Just past the string that opens at `quote`. */
static const char *past_string(const char *quote, const char *end)
{
    for (const char *next = quote + 1; next < end; next++) {
        if (*next == '"') {
            return next + 1;
        }
        next += *next == '\\';
    }
    return end;
}

/* Measures of a text that need no parsing, and so no memory. The scan stops once a limit is passed. */
typedef struct {
    int depth;
    long values;
    char last_key[sizeof((failure *)NULL)->field]; /* of the outermost object */
} prescan_result;

static prescan_result prescan(const char *text, const char *end)
{
    prescan_result seen = {0};
    bool key_is_next = false;
    while (text < end && seen.depth <= JSON_MAX_DEPTH && seen.values <= JSON_MAX_VALUES) {
        if (*text == '"') {
            const char *const after = past_string(text, end);
            if (key_is_next && after - text >= 2) {
                snprintf(seen.last_key, sizeof seen.last_key, "%.*s", (int)(after - text - 2), text + 1);
            }
            key_is_next = false;
            text = after;
            continue;
        }
        const bool opens = *text == '{' || *text == '[';
        seen.depth += opens - (*text == '}' || *text == ']');
        if (opens || *text == ',') {
            seen.values++;
            key_is_next = seen.depth == 1;
        }
        text++;
    }
    return seen;
}

static void explain_error(const json_error_t *error, const char *text, failure *why)
{
    const prescan_result before = prescan(text, text + error->position);
    switch (json_error_code(error)) {
    case json_error_duplicate_key:
        fail(why, FAIL_INVALID, before.last_key, "line %d: %s; give each key once", error->line, error->text);
        break;
    case json_error_numeric_overflow:
        fail(why, FAIL_INVALID, before.last_key,
             "line %d: the number in %s is too large for JSON; write an integer above 2^63-1 as a string",
             error->line, before.last_key);
        break;
    case json_error_null_character:
        fail(why, FAIL_INVALID, before.last_key,
             "line %d: a string cannot hold \\u0000; send a binary file as an upload", error->line);
        break;
    case json_error_premature_end_of_input:
        fail(why, FAIL_MALFORMED, NULL, "not JSON: line %d, column %d: %s; it seems cut short", error->line,
             error->column, error->text);
        break;
    default:
        fail(why, FAIL_MALFORMED, NULL, "not JSON: line %d, column %d: %s", error->line, error->column,
             error->text);
    }
}

json_t *json_read_object(const char *text, size_t length, failure *why)
{
    if (text_is_utf16(text, length)) {
        fail(why, FAIL_MALFORMED, NULL, "not JSON: the text is UTF-16; save it as UTF-8");
        return NULL;
    }
    const size_t mark = strlen(BYTE_ORDER_MARK);
    if (length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        length -= mark;
    }

    const prescan_result whole = prescan(text, text + length);
    if (whole.depth > JSON_MAX_DEPTH) {
        fail(why, FAIL_TOO_LARGE, whole.last_key, "JSON may nest at most %d deep", JSON_MAX_DEPTH);
        return NULL;
    }
    if (whole.values > JSON_MAX_VALUES) {
        fail(why, FAIL_TOO_LARGE, whole.last_key, "JSON may hold at most %d values", JSON_MAX_VALUES);
        return NULL;
    }

    json_error_t error;
    json_t *const value = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (value == NULL) {
        explain_error(&error, text, why);
        return NULL;
    }
    if (!json_is_object(value)) {
        json_decref(value);
        fail(why, FAIL_MALFORMED, NULL, "this is JSON, but not one object in braces");
        return NULL;
    }
    return value;
}

json_t *json_read_file(const char *path, failure *why)
{
    FILE *const file = fopen(path, "re");
    if (file == NULL) {
        fail_errno(why, "cannot open %s", path);
        return NULL;
    }
    char *text = NULL;
    size_t capacity = 0;
    const ssize_t length = getdelim(&text, &capacity, '\0', file);
    json_t *object = NULL;
    if (ferror(file)) {
        fail_errno(why, "cannot read %s", path);
    } else if ((object = json_read_object(length > 0 ? text : "", length > 0 ? (size_t)length : 0, why)) ==
               NULL) {
        fail(why, why->code, NULL, "%s: %s", path, why->detail);
    }
    free(text);
    fclose(file);
    return object;
}

/* Copies the number at `from` back to `to`, in fewer digits if it is a real that has some to spare. */
static size_t copy_number(char *to, const char *from, size_t length)
{
    real_text full = {""};
    memcpy(full.text, from, length < sizeof full.text ? length : 0);
    if (length > DBL_DIG && strpbrk(full.text, ".e") != NULL) {
        const real_text shortest = number_write_real(strtod(full.text, NULL));
        const size_t short_length = strlen(shortest.text);
        if (short_length < length && strpbrk(shortest.text, ".e") != NULL) {
            memcpy(to, shortest.text, short_length);
            return short_length;
        }
    }
    memmove(to, from, length);
    return length;
}

char *json_write(const json_t *value)
{
    char *const text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *const end = text + strlen(text);
    char *to = text;
    for (const char *from = text; from < end;) {
        size_t length = 1;
        if (*from >= '0' && *from <= '9') {
            length = strspn(from, "0123456789.e+-");
            to += copy_number(to, from, length);
        } else {
            if (*from == '"') {
                length = (size_t)(past_string(from, end) - from);
            }
            memmove(to, from, length);
            to += length;
        }
        from += length;
    }
    *to = '\0';
    return text;
}
