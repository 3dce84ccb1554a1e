/* What every part of the client uses: leaving with a message, and printing text that others wrote. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_REFUSED, /* or bad usage */
    EXIT_UNREACHABLE
} exit_status;

enum {
    MAX_ID_DIGITS = 18 /* always fit a json_int_t */
};

/* Each writes a line to standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void quit(exit_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The caller frees it. */
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Prints control characters as '?', so that a job's name cannot drive the terminal. */
void print_plain(FILE *out, const char *text);

/* A missing key gives "" or 0. */
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
json_int_t integer_at(const json_t *object, const char *key);
