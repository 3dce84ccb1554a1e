/*
 * One HTTP request, as a route's handler sees it. A handler replies exactly once, before it returns or at
 * any later time; the request stays valid until it has.
 */
#pragma once

#include "server/base/runtime.h"
#include "server/http/connection.h"
#include "server/http/poller.h"
#include "server/users/identity.h"

typedef struct request request;
typedef void request_handler(request *self);

/* How a route reads the body. A route without this discards it. */
typedef struct {
    size_t limit_offset; /* in `settings`, of the limit on its length */
    const char *noun;    /* for error messages: "a spec" */

    /* May be NULL. Called before the body is read, and must reply or call request_continue. */
    request_handler *begin;

    /* NULL buffers the whole body. Else this is called to empty `body`, and must reply or continue. */
    request_handler *drain;
} body_reader;

typedef enum {
    FOR_USERS,
    FOR_ADMINS,
    FOR_ANYONE
} route_access;

typedef struct {
    const char *method;
    const char *pattern; /* '#' stands for an id and '*' for a name */
    request_handler *handle;
    const char *const *query; /* the parameters that it takes, ending with NULL; NULL ignores any */
    const body_reader *body;
    route_access access;
} route;

enum {
    HTTP_STATUS_LIMIT = 600
};

/* What all requests share. */
typedef struct {
    /* Given. */
    runtime *runtime;
    identities *identities;
    const route *routes;          /* ends with one that has no method */
    const char *suggested_routes; /* named in the reply to an unknown path */
    struct api_context *api;      /* for the handlers; opaque to this folder */

    budget budgets[BUDGET_COUNT];
    int64_t responses[HTTP_STATUS_LIMIT]; /* counted by status */
    uint64_t run_count;                   /* the same for requests that one MHD_run handles */
} http_context;

struct request {
    http_context *http;
    struct api_context *api;
    connection *connection;
    const route *route;
    caller caller;    /* unless the route is for anyone */
    int64_t id;       /* what '#' matched */
    const char *name; /* what '*' matched */

    char *body;
    size_t body_length;
    int64_t declared_length; /* Content-Length, or -1 */
    int64_t received;

    /* See request_set_context. */
    void *context;
    void (*free_context)(void *context);

    /* Ends a request whose token is revoked. While it is NULL, the connection is shut down instead. */
    void (*interrupt)(void *context);
    void *interrupt_context;

    /* The rest is private to this folder. */
    struct MHD_Connection *mhd;
    poller *poller;
    LIST_ENTRY(request) link; /* among its user's open requests */
    request_handler *on_authorized;

    budget_claim transfer; /* for the body, and then the reply */
    budget_claim parsing;
    request_handler *on_reserved;
    size_t body_capacity;

    bool is_past_headers;
    bool is_pending; /* a handler has been called, and has neither replied nor continued */
    bool is_suspended;

    unsigned status;
    size_t reply_bytes; /* that `response` holds in memory */
    struct MHD_Response *response;
};

const char *request_header(const request *self, const char *name);

/* NULL if it is absent or empty. */
const char *request_query(const request *self, const char *name);

/*
 * Frees the handler's previous state, and attaches this. It is freed when the request is over, answered or
 * not; on a route with a body, as soon as the reply begins to be sent.
 */
void request_set_context(request *self, void *context, void (*free_context)(void *context));

/* For a streamed reply that has nothing to send for now. */
void request_suspend(request *self);

/* Goes on reading the body, or sending a streamed reply. */
void request_continue(request *self);
