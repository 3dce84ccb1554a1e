/* The real daemon, one at a time, on a free port and a scratch state directory that last across restarts. */
#pragma once

#include "tests/support/process.h"

#define NO_FLAGS ((const char *const[]){NULL})

/* A job that never ends by itself. */
#define ENDLESS "{'kind':'pi','samples':1e18}"

/* Also sets $GPUSIM_URL, for the client. */
void daemon_start(const char *const *flags);
ending daemon_signal(int signal_number);

/* For a test that uses a GPU if there is one: ends the process if there is none, and one is required. */
void daemon_check_gpu(void);

/* With SIGTERM, which must end it with status 0. */
void daemon_stop(void);

pid_t daemon_pid(void);
int daemon_port(void);
char *daemon_file(const char *relative);

typedef struct {
    const char *method; /* NULL for GET, or for POST if there is a body */
    blob body;
    const char *const *headers;
    const char *socket; /* the path of a Unix socket, in place of TCP */
} question;

typedef struct {
    long status; /* 0 if no reply came */
    blob body;
    char *headers;
    json_t *json; /* or NULL */
} response;

response ask(question asked, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* Its value, or "". */
char *header_of(response answer, const char *name);

/* These end the process unless the daemon does as asked. Specs may have ' for ". */
json_t *get_status(void);
json_t *get_job(int64_t id);
blob get_file(int64_t id, const char *name);
int64_t upload(blob content);
int64_t submit(const char *spec);
json_t *run_to_end(const char *spec);
json_t *await_end(int64_t id);
json_t *await_progress(int64_t id);
json_t *cancel(int64_t id);
