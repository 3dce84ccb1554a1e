#include "client/print.h"

#include "protocol/base/number.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

enum {
    MAX_ITEMS = 10, /* of a list */
    MAX_TEXT_BYTES = 80,
    MAX_DEPTH = 3
};

void print_text(const char *text)
{
    size_t length = 0;
    while (length < MAX_TEXT_BYTES && text[length] != '\0') {
        length += (size_t)u8_strmblen((const uint8_t *)text + length);
    }
    char *const part = must_format("%.*s%s", (int)length, text, text[length] != '\0' ? "..." : "");
    print_plain(stdout, part);
    free(part);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static void print_nested(const json_t *value, int depth)
{
    if (json_is_string(value)) {
        print_text(json_string_value(value));
    } else if (json_is_integer(value)) {
        printf("%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        fputs(number_write_real(json_real_value(value)).text, stdout);
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "true" : "false", stdout);
    } else if (value == NULL || json_is_null(value)) {
        fputs("-", stdout);
    } else if (depth == MAX_DEPTH) {
        fputs("...", stdout);
    } else if (json_is_array(value)) {
        putchar('[');
        for (size_t i = 0; i < json_array_size(value) && i < MAX_ITEMS; i++) {
            fputs(i > 0 ? ", " : "", stdout);
            print_nested(json_array_get(value, i), depth + 1);
        }
        if (json_array_size(value) > MAX_ITEMS) {
            printf(", and %zu more", json_array_size(value) - MAX_ITEMS);
        }
        putchar(']');
    } else {
        const char *separator = "";
        const char *key = NULL;
        json_t *member = NULL;
        putchar('{');
        json_object_foreach ((json_t *)value, key, member) {
            fputs(separator, stdout);
            print_text(key);
            fputs(": ", stdout);
            print_nested(member, depth + 1);
            separator = ", ";
        }
        putchar('}');
    }
}

void print_value(const json_t *value)
{
    print_nested(value, 0);
}

int widest_key(json_t *object)
{
    size_t width = 0;
    for (void *entry = json_object_iter(object); entry != NULL;
         entry = json_object_iter_next(object, entry)) {
        const size_t length = strlen(json_object_iter_key(entry));
        width = length > width ? length : width;
    }
    return (int)width;
}

void print_table(const char *title, json_t *object)
{
    const int width = widest_key(object);
    const char *key = NULL;
    json_t *value = NULL;
    printf("%s\n", title);
    json_object_foreach (object, key, value) {
        printf("  %-*s  ", width, key);
        print_value(value);
        putchar('\n');
    }
}
