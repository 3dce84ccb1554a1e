/* Ordinary requests with which one user might take the server from the others. */
#pragma once

#include "tests/support/caller.h"

typedef struct {
    const char *token;
    caller *client;
    const char *backend; /* of the default device */
    int64_t sweep;       /* queued by `prepare` */
} sender;

typedef struct {
    bool is_as_expected;
    const char *summary;
} load_outcome;

typedef struct {
    const char *name;
    bool needs_limits;                  /* a daemon with LIMIT_FLAGS */
    void (*prepare)(sender *user);      /* while the daemon is paused; may be NULL */
    load_outcome (*send)(sender *user); /* takes a few seconds, and leaves no job unfinished */
} load;

#define LIMIT_FLAGS "--host-memory", "256M", "--gpu-memory", "256M", "--disk-quota", "8M"

extern const load LOADS[];
extern const size_t LOAD_COUNT;
