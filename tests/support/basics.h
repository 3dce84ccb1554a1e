/*
 * What tests and the benchmark share. Whatever these functions return lasts as long as the process, and
 * anything unexpected ends it with a message.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each takes ownership of its argument until the process ends, and returns it. */
void *kept(void *memory);
json_t *kept_json(json_t *value);

char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same with each ' turned into ", for JSON that is easy to read in C. */
char *json_text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
json_t *parsed(const char *text);

/* By a path such as "result.inside" or "files.0.name". A wrong type or a missing key ends the process. */
json_t *at(const json_t *document, const char *path);
int64_t integer_at(const json_t *document, const char *path);
double number_at(const json_t *document, const char *path);
const char *string_at(const json_t *document, const char *path);

typedef struct {
    char *bytes; /* with a '\0' after them */
    size_t length;
} blob;

blob blob_of(const char *text);
blob gzipped(blob content);

/* A path in a folder of this process's own, which is removed when it exits normally. */
char *scratch_path(const char *name);
char *write_scratch(const char *name, blob content);
blob read_whole(const char *path);
bool exists(const char *path);

/* The same numbers in every run, from `min` to `max` inclusive. */
int64_t random_between(int64_t min, int64_t max);

/* From 1 to `max`, with each order of magnitude equally likely. */
int64_t random_size(int64_t max);

/* For `while (!condition) pause_briefly("what")`, which ends the process after a minute of it. */
void pause_briefly(const char *awaited);
