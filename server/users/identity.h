/* Turns a socket's uid or a bearer token into a caller. Look-ups run off the loop, and are cached for a
 * minute. */
#pragma once

#include "server/base/runtime.h"
#include "server/store/store.h"
#include "server/users/users.h"

#include <sys/types.h>

typedef struct {
    runtime *runtime;
    store *store;
    users *users;
    json_t *cache;
    int64_t generation; /* counts the times that the cache was cleared */
} identities;

void identities_open(identities *self, runtime *host, store *database, users *all);
void identities_close(identities *self);

/* Call after a token is revoked. */
void identities_clear_cache(identities *self);

/* `found` is NULL on failure. It may be called before the function that takes it returns. */
typedef struct {
    void (*callback)(void *context, const caller *found, const failure *why);
    void *context;
} identity_listener;

void identity_of_peer(identities *self, uid_t uid, identity_listener listener);
void identity_of_token(identities *self, const char *token, identity_listener listener);
