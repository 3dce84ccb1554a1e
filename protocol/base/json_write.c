/*
 * json_text.h's json_write. jansson prints every real with 17 digits, and spends most of its time looking for
 * cycles, which no document here has. So only the escaping of strings is left to it.
 */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 256
};

typedef struct {
    char *text;
    size_t length;
    size_t capacity;
} writer;

static int append(const char *bytes, size_t count, void *context)
{
    writer *const out = context;
    if (count > out->capacity - out->length) {
        out->capacity = 2 * out->length + count;
        out->text = must_resize(out->text, out->capacity);
    }
    memcpy(out->text + out->length, bytes, count);
    out->length += count;
    return 0;
}

static void write_text(writer *out, const char *text)
{
    append(text, strlen(text), out);
}

static bool is_plain_ascii(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\') {
            return false;
        }
    }
    return true;
}

static void write_string(writer *out, const char *text, size_t length)
{
    if (is_plain_ascii(text, length)) {
        write_text(out, "\"");
        append(text, length, out);
        write_text(out, "\"");
        return;
    }
    json_t *const string = json_stringn_nocheck(text, length);
    if (json_dump_callback(string, append, out, JSON_ENCODE_ANY) != 0) {
        abort(); /* it is not UTF-8, which is checked where text enters the program */
    }
    json_decref(string);
}

static void write_real(writer *out, double number)
{
    const real_text digits = number_write_real(number);
    write_text(out, digits.text);
    if (strpbrk(digits.text, ".e") == NULL) {
        write_text(out, ".0"); /* or it would be read back as an integer */
    }
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than JSON_MAX_DEPTH */

static void write_value(writer *out, const json_t *value);

static void write_array(writer *out, const json_t *array)
{
    write_text(out, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        write_text(out, i > 0 ? "," : "");
        write_value(out, json_array_get(array, i));
    }
    write_text(out, "]");
}

static void write_object(writer *out, json_t *object)
{
    write_text(out, "{");
    void *const first = json_object_iter(object);
    for (void *member = first; member != NULL; member = json_object_iter_next(object, member)) {
        write_text(out, member != first ? "," : "");
        write_string(out, json_object_iter_key(member), json_object_iter_key_len(member));
        write_text(out, ":");
        write_value(out, json_object_iter_value(member));
    }
    write_text(out, "}");
}

static void write_value(writer *out, const json_t *value)
{
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        write_object(out, (json_t *)value);
        break;
    case JSON_ARRAY:
        write_array(out, value);
        break;
    case JSON_STRING:
        write_string(out, json_string_value(value), json_string_length(value));
        break;
    case JSON_INTEGER:
        write_text(out, number_write_integer(json_integer_value(value)).text);
        break;
    case JSON_REAL:
        write_real(out, json_real_value(value));
        break;
    case JSON_TRUE:
        write_text(out, "true");
        break;
    case JSON_FALSE:
        write_text(out, "false");
        break;
    case JSON_NULL:
        write_text(out, "null");
        break;
    }
}

/* NOLINTEND(misc-no-recursion) */

char *json_write(const json_t *value)
{
    writer out = {must_resize(NULL, FIRST_CAPACITY), .capacity = FIRST_CAPACITY};
    write_value(&out, value);
    append("", 1, &out);
    return must_resize(out.text, out.length);
}
