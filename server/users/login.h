/* The system's accounts and groups. A look-up may go over the network, so keep it off the event loop. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether it could be a login name, and so is safe in a log or a terminal. */
bool login_is_valid(const char *name);

/* Root, or the daemon's own account. */
bool uid_is_privileged(uid_t uid);

bool group_exists(const char *name);

typedef struct {
    char *name; /* which the caller frees */
    bool is_admin;
} login;

/* An account with no valid name is named by its uid. `admin_group` may be NULL. */
login login_of_uid(uid_t uid, const char *admin_group);

/* False for a name that has no account. */
bool login_is_admin(const char *name, const char *admin_group);
