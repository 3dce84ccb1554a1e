#include "server/users/token.h"

#include <stdlib.h>
#include <string.h>

enum {
    SECRET_BYTES = 32
};

token_text token_generate(void)
{
    unsigned char secret[SECRET_BYTES];
    if (gnutls_rnd(GNUTLS_RND_KEY, secret, sizeof secret) != 0) {
        abort(); /* the system has no randomness */
    }
    token_text token = {"gpusim_"};
    const size_t prefix = strlen(token.text);
    gnutls_hex_encode(&(gnutls_datum_t){secret, sizeof secret}, token.text + prefix,
                      &(size_t){sizeof token.text - prefix});
    return token;
}

sha256_text token_digest(const char *token)
{
    return sha256_of(token, strlen(token));
}
