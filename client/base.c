#include "client/base.h"

#include <stdarg.h>
#include <stdlib.h>

static char *format_list(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        abort(); /* out of memory */
    }
    return text;
}

static void print_complaint(char *text)
{
    fputs("gpusimctl: ", stderr);
    print_plain(stderr, text);
    fputc('\n', stderr);
    free(text);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(format_list(format, arguments));
    va_end(arguments);
}

void quit(exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(format_list(format, arguments));
    va_end(arguments);
    fflush(stdout);
    quick_exit((int)status);
}

char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void print_plain(FILE *out, const char *text)
{
    for (const unsigned char *next = (const unsigned char *)text; *next != '\0'; next++) {
        const bool is_wide_control = next[0] == 0xC2 && next[1] >= 0x80 && next[1] < 0xA0;
        next += is_wide_control;
        fputc(is_wide_control || *next < ' ' || *next == 0x7F ? '?' : *next, out);
    }
}

const char *text_at(const json_t *object, const char *key)
{
    const char *const text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_int_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}
