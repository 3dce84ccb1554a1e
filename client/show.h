/* The daemon's documents, laid out for people on standard output. */
#pragma once

#include "client/base.h"

void show_job(const json_t *job);
void show_jobs(const json_t *list);
void show_state(const json_t *job);
void show_pin(const json_t *job);
void show_estimate(const json_t *validated);
void show_status(const json_t *status);
void show_uploads(const json_t *list);
void show_tokens(const json_t *list);
void show_usage(const json_t *usage);
void show_caller(const json_t *caller); /* whoami's document, with the caller's row of usage */
void show_kinds(const json_t *kinds);
void show_kind(const json_t *kind);

/* As in "7 of 50 done, 1 failed", from a sweep's `children`. */
void show_counts(FILE *out, const json_t *children);

/* A job's warnings and its error go to standard error. */
void show_warnings_and_error(const json_t *job);
