/*
 * A folder of cubins by key, which several processes may share. Nothing fails for want of it: a file that
 * cannot be written is left out, and one that is damaged is not found.
 */
#pragma once

#include "protocol/base/sha256.h"

#include <stdint.h>

/* A GPU's machine code. */
typedef struct {
    char *bytes;
    size_t length;
} cubin;

/* The caller frees the bytes. */
bool cubin_cache_find(const char *folder, const sha256_text *key, cubin *found);

/* Then deletes the files that have gone unused for longest, until they take at most `max_bytes`. */
void cubin_cache_add(const char *folder, const sha256_text *key, const cubin *added, int64_t max_bytes);
