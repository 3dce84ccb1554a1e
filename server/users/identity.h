/*
 * Who a socket's peer or a token's bearer is. The system's accounts may be on the network, so they are looked
 * up on the thread pool, and the answer is remembered for a minute.
 */
#pragma once

#include "server/service.h"

/* `found` is NULL on failure. It may be called before the function that takes it returns. */
typedef struct {
    void (*callback)(void *context, const caller *found, const failure *why);
    void *context;
} identity_listener;

void identity_of_peer(service *owner, uid_t uid, identity_listener listener);
void identity_of_token(service *owner, const char *token, identity_listener listener);

/* Root, or the daemon's own user. */
bool identity_is_privileged(uid_t uid);

/* After a token is revoked. */
void identity_forget_all(service *owner);

typedef struct {
    char text[80];
} token_text;

token_text token_generate(void);

/* SHA-256, in hex. A token is random, so it needs neither salt nor stretching. */
token_text digest_of(const void *bytes, size_t length);

/* Whether it could be a login name, and so is safe in a log or a terminal. */
bool is_user_name(const char *name);

/* Whether the settings' `admin_group` exists, if there is one. */
bool identity_check_group(const settings *chosen, failure *why);
