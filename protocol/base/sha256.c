#include "protocol/base/sha256.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 1 << 16
};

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

bool sha256_of_file(const char *path, bool (*keep_going)(void *context), void *context, sha256_text *digest,
                    failure *why)
{
    FILE *const file = fopen(path, "re");
    if (file == NULL) {
        return fail_errno(why, "cannot open the file");
    }
    gnutls_hash_hd_t hash = sha256_begin();
    char chunk[CHUNK_BYTES];
    bool ok = true;
    while (ok && !feof(file)) {
        gnutls_hash(hash, chunk, fread(chunk, 1, sizeof chunk, file));
        if (ferror(file)) {
            ok = fail_errno(why, "cannot read the file");
        } else if (keep_going != NULL && !keep_going(context)) {
            ok = fail(why, FAIL_CANCELLED, NULL, "reading was interrupted");
        }
    }
    *digest = sha256_end(hash);
    fclose(file);
    return ok;
}
