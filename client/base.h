/* What every part of the client uses: exit statuses, messages, and safe printing of untrusted text. */
#pragma once

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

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
void print_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void quit(exit_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* After a message that has said why. */
_Noreturn void quit_silently(exit_status status);

/* Prints control characters as '?', so that a job's name cannot drive the terminal. */
void print_plain(FILE *out, const char *text);

/* A missing key gives "". */
const char *text_at(const json_t *object, const char *key);
