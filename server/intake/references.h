/* The uploads and jobs' files that specs name. A reference is {key, upload} or {key, producer, file}. */
#pragma once

#include "protocol/job/spec.h"
#include "server/store/folders.h"
#include "server/users/users.h"

/* A spec's references, as an array. */
json_t *references_of(const job_spec *spec);

/* Adds those that are new to `distinct`, an object that holds each file once. */
void references_gather(json_t *distinct, const json_t *references);

typedef struct {
    const folders *state;
    const caller *caller; /* NULL for a job that was accepted earlier */
    json_t *paths;        /* an object, which gains the files that exist, by reference_name */
    json_t *digests;      /* another, which gains those of their digests that are stored; or NULL */
    int64_t waits_for;    /* a job that has yet to write one of them, or 0 */
} reference_check;

/* Checks that each row of inputs_find names a file that the caller may read, now or later. */
bool references_check(reference_check *check, const json_t *rows, failure *why);

/* A path for each of a spec's keys. */
json_t *references_paths(const json_t *paths, const json_t *references);
