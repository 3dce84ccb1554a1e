/* SHA-256, in lower-case hex. */
#pragma once

#include "protocol/base/failure.h"

#include <gnutls/crypto.h>

typedef struct {
    char text[64 + 1];
} sha256_text;

sha256_text sha256_of(const void *bytes, size_t length);

/* `keep_going` is asked now and then, unless it is NULL. */
bool sha256_of_file(const char *path, bool (*keep_going)(void *context), void *context, sha256_text *digest,
                    failure *why);

/* For data that comes in pieces. Add each with gnutls_hash; sha256_end frees the state. */
gnutls_hash_hd_t sha256_begin(void);
sha256_text sha256_end(gnutls_hash_hd_t hash);
