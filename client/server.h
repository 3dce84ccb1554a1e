/* The connection to the daemon. */
#pragma once

#include "client/base.h"

#include <signal.h>

typedef struct server server;

typedef struct {
    const char *method; /* NULL for GET */
    const char *body;
    FILE *upload;          /* the body, in place of `body` */
    FILE *download;        /* where the body of a successful reply goes, in place of `text` */
    long long resume_from; /* the bytes that an earlier attempt downloaded */
    const char *idempotency_key;
    const volatile sig_atomic_t *abort_flag; /* gives up once this is set; may be NULL */
} request;

#define HTTP_GET ((request){0})
#define HTTP_POST ((request){.method = "POST", .body = ""})
#define HTTP_DELETE ((request){.method = "DELETE"})

enum {
    MAX_ROUTE_BYTES = 4096
};

typedef struct {
    long status;     /* 0 if no whole reply came */
    bool never_sent; /* because there was no connection */
    int write_error; /* an errno, from writing the download */
    long long downloaded;
    char error[256]; /* why no reply came */
    char *text;
    size_t length;
    json_t *document; /* NULL if the text is not JSON */
} reply;

/* Either may be NULL for the usual one. `certificates` is a PEM file of those to trust. */
server *server_open(const char *url, const char *certificates);
void server_close(server *self);

reply server_request(server *self, request options, const char *path, ...)
    __attribute__((format(printf, 3, 4)));
void reply_free(reply *answer);

static inline bool reply_is_success(const reply *answer)
{
    return answer->status >= 200 && answer->status < 300;
}

/* Returns a reply that is a success. After any other it says why, and ends the program. */
reply server_require_success(const server *self, reply answer);

/* Says why the daemon refused, and goes on. False, with nothing said, if the reply is not from the daemon. */
bool server_report_refusal(const server *self, const reply *answer);

/* Whether any reply has come from it, or begun to. */
bool server_has_answered(const server *self);

/* Has server_require_success print a refusal's document too, for --json. */
void server_print_refusals(server *self);

/* A value as it goes in a query or a path. The caller frees it. */
char *server_escape(const server *self, const char *text);
