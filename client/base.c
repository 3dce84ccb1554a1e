#include "client/base.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

static char *format_list(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        abort(); /* out of memory */
    }
    return text;
}

static void print_and_free(char *text)
{
    fputs("gpusimctl: ", stderr);
    print_plain(stderr, text);
    fputc('\n', stderr);
    free(text);
}

void print_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_and_free(format_list(format, arguments));
    va_end(arguments);
}

void quit(exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_and_free(format_list(format, arguments));
    va_end(arguments);
    quit_silently(status);
}

void quit_silently(exit_status status)
{
    fflush(stdout);
    quick_exit((int)status);
}

void print_plain(FILE *out, const char *text)
{
    const uint8_t *next = (const uint8_t *)text;
    const uint8_t *const end = next + strlen(text);
    while (next < end) {
        ucs4_t character = 0;
        const size_t length = (size_t)u8_mbtouc(&character, next, (size_t)(end - next));
        if (uc_is_general_category(character, UC_CONTROL)) {
            fputc('?', out);
        } else {
            fwrite(next, 1, length, out);
        }
        next += length;
    }
}

const char *text_at(const json_t *object, const char *key)
{
    const char *const text = json_string_at(object, key);
    return text != NULL ? text : "";
}
