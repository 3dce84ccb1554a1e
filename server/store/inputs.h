/* Looks up the files that jobs read. A reference is {key, upload} or {key, producer, file}. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/*
 * Gives each with its owner as `user` if it exists, an upload's `sha256`, and a producer's {kind, state,
 * attempts, children, files}.
 */
void inputs_find(store *self, json_t *references, store_listener listener);

/* The same for the inputs of stored jobs, in their order, each with its `job`. */
void inputs_find_of_jobs(store *self, const int64_t *ids, int count, store_listener listener);

/* A reference as a statement's arguments: key, upload, producer, file. */
json_t *input_arguments(const json_t *input);
