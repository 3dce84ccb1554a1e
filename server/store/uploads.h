/* The store's uploads. */
#pragma once

#include "server/store/store.h"

#include <stdint.h>

/* Gives {id}. */
void uploads_add(store *self, const char *user, int64_t bytes, const char *sha256, int64_t quota,
                 store_listener listener);

/* Gives {id, user, bytes, used_at} for the latest. `scope` is a user's name, or NULL for everyone's. */
void uploads_list(store *self, const char *scope, store_listener listener);

/* Gives {user}, or no row. */
void uploads_find(store *self, int64_t id, store_listener listener);
