/* Runs programs. None outlives the process that started it. */
#pragma once

#include "tests/support/basics.h"

#include <sys/types.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    EXIT_NOT_FOUND = 127 /* the status of a program that is not installed */
};

typedef struct {
    pid_t pid;
    char *out_path;
    char *err_path;
} process;

typedef struct {
    int status; /* 128 and the signal's number, after one */
    char *out;
    char *err;
} ending;

/* The path of a program that was built beside this one. */
char *built(const char *name);

/* `input` is a path, or NULL. */
process process_start(const char *program, const char *const *arguments, const char *input);
bool process_has_ended(process running);
ending process_finish(process running);
