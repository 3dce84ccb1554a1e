#include "protocol/base/memory.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (memory == NULL) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *must_allocate(size_t bytes)
{
    return checked(calloc(1, bytes > 0 ? bytes : 1));
}

void *must_resize(void *memory, size_t bytes)
{
    return checked(realloc(memory, bytes > 0 ? bytes : 1));
}

void *must_grow(void *array, size_t count, size_t size)
{
    const bool is_full = (count & (count - 1)) == 0;
    return is_full ? must_resize(array, (count > 0 ? 2 * count : 1) * size) : array;
}

char *must_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length >= 0 ? text : NULL);
}

char *must_copy(const char *text)
{
    return text != NULL ? checked(strdup(text)) : NULL;
}

static void *allocate_for_json(size_t bytes)
{
    return checked(malloc(bytes));
}

void memory_take_over_json(void)
{
    json_set_alloc_funcs(allocate_for_json, free);
}
