/* The users that the daemon has seen since it started, and what each has under way. */
#pragma once

#include "protocol/base/failure.h"
#include "server/users/budget.h"

/* Everyone who is let in on TCP, where that needs no token. */
#define LOCAL_USER "local"

/* What requests hold memory for. Small transfers have their own, so that they never wait behind large ones.
 */
typedef enum {
    BUDGET_SMALL_TRANSFERS,
    BUDGET_LARGE_TRANSFERS,
    BUDGET_PARSING,
    BUDGET_COUNT
} budget_type;

typedef struct user {
    char *name; /* first, so that a pointer to a name finds it */
    int64_t number;
    int64_t queued; /* jobs that wait, or are on their way to the store */
    int64_t running;
    double device_seconds;
    int64_t requests;
    int64_t uploading_bytes; /* of uploads that are not in the store yet */
    LIST_HEAD(, request) open_requests;
    budget_account accounts[BUDGET_COUNT];
    size_t unsent_event_bytes;
    SLIST_ENTRY(user) link;
} user;

/* Who has made a request. */
typedef struct {
    user *who;
    bool is_admin;
    int64_t token;      /* the id of the one that they sent, or 0 */
    int64_t expires_at; /* that token's time, in microseconds since 1970; 0 for never */
    bool is_revoked;    /* that token, since the request began */
} caller;

/* Start with {0}. */
typedef struct {
    void *by_name; /* a tsearch tree */
    SLIST_HEAD(, user) latest_first;
    int64_t count;
} users;

/* It lasts until users_free. */
user *users_find(users *all, const char *name);
void users_free(users *all);

/* Fails with FAIL_UNAUTHORIZED once their token has been revoked, or has expired. */
bool caller_check_token(const caller *self, failure *why);

bool caller_owns(const caller *self, const char *owner);

/* Fails with FAIL_FORBIDDEN for what another user owns, such as "job" 17. */
bool caller_check(const caller *self, const char *owner, const char *noun, int64_t id, failure *why);

/* The user whose jobs, uploads and tokens the caller may access; NULL (everyone) for an administrator. */
const char *caller_scope(const caller *self);
