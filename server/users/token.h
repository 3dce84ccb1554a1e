/* Bearer tokens. Only a token's digest is stored. */
#pragma once

#include "protocol/base/sha256.h"

typedef struct {
    char text[80];
} token_text;

token_text token_generate(void);

/* A token is random, so its digest needs neither salt nor stretching. */
sha256_text token_digest(const char *token);
