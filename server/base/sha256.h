/* SHA-256, in lower-case hex. */
#pragma once

#include <gnutls/crypto.h>

typedef struct {
    char text[64 + 1];
} sha256_text;

sha256_text sha256_of(const void *bytes, size_t length);

/* For data that comes in pieces. Add each with gnutls_hash; sha256_end frees the state. */
gnutls_hash_hd_t sha256_begin(void);
sha256_text sha256_end(gnutls_hash_hd_t hash);
