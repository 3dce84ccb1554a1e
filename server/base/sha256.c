#include "server/base/sha256.h"

#include <stdlib.h>

gnutls_hash_hd_t sha256_begin(void)
{
    gnutls_hash_hd_t hash = NULL;
    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256) != 0) {
        abort(); /* out of memory */
    }
    return hash;
}

sha256_text sha256_end(gnutls_hash_hd_t hash)
{
    unsigned char digest[sizeof(sha256_text) / 2];
    gnutls_hash_deinit(hash, digest);
    sha256_text hex;
    gnutls_hex_encode(&(gnutls_datum_t){digest, sizeof digest}, hex.text, &(size_t){sizeof hex.text});
    return hex;
}

sha256_text sha256_of(const void *bytes, size_t length)
{
    gnutls_hash_hd_t hash = sha256_begin();
    gnutls_hash(hash, bytes, length);
    return sha256_end(hash);
}
