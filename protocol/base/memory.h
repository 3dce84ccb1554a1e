/*
 * Allocation for small, bounded things. These abort when memory runs out; as after any crash, the
 * jobs go on at the next start. What grows with a job's size is allocated with a check instead.
 */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *must_allocate(size_t bytes) __attribute__((returns_nonnull)); /* zeroed */
void *must_resize(void *memory, size_t bytes) __attribute__((returns_nonnull));

/* Makes room for item `count`, by doubling, in an array that has grown only by this function. */
void *must_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *must_copy(const char *text); /* NULL for NULL */

/* Has jansson do the same, so that building a document cannot fail halfway. */
void memory_take_over_json(void);
