/*
 * One HTTP request, as a route's handler sees it. A handler replies exactly once, before it returns or at
 * any later time; the request stays valid until it has.
 */
#pragma once

#include "server/http/peers.h"
#include "server/service.h"

#include <microhttpd.h>

typedef struct request request;
typedef void request_handler(request *self);

/* Whether a route reads the body, and how. Any other body is discarded. */
typedef struct {
    size_t limit;     /* the offset in `settings` of the most bytes that it may have */
    const char *noun; /* "a spec" */

    /* May be NULL. Called before the body is read, and must reply or call request_continue. */
    request_handler *begin;

    /* NULL keeps the body whole. Else this empties `body` now and then, and replies or continues. */
    request_handler *drain;
} body_use;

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
    const body_use *body;
    route_access access;
} route;

struct request {
    service *owner;
    struct MHD_Connection *connection;
    const route *route;
    caller asking; /* unless the route is for anyone */
    int64_t id;
    const char *name;

    char *body;
    size_t body_length;
    int64_t declared_length; /* or -1 */
    int64_t received;

    /* The handler's own. `release`, if set, is called when the request is over, answered or not; on a route
     * with a body, as soon as the reply begins to be sent. */
    void *context;
    void (*release)(void *context);

    /* Ends a request whose token is revoked. While it is NULL, the connection is closed instead. */
    void (*interrupt)(void *context);
    void *interrupt_context;

    /* Admission's own. */
    LIST_ENTRY(request) link; /* among its user's */
    bool is_revoked;

    /* jobs.c's own, while it reads the job to reply with. */
    void (*on_job_read)(request *self, json_t *row);
    int64_t max_job_bytes;

    /* memory.c's own. */
    budget_claim transfer; /* for the body, and then the reply */
    budget_claim parsing;
    request_handler *on_reserved;

    /* The listener's own. */
    struct listener *listener;
    peer *peer;
    request_handler *admitted;
    size_t body_capacity;
    bool past_headers;
    bool pending; /* a handler has been called, and has neither replied nor continued */
    bool suspended;
    unsigned status;
    size_t reply_bytes; /* that `response` holds in memory */
    struct MHD_Response *response;
};

const char *request_header(const request *self, const char *name);

/* NULL if it is absent or empty. */
const char *request_query(const request *self, const char *name);

/* For a reply that is streamed and has nothing to send for now. */
void request_suspend(request *self);

/* Goes on reading the body, or sending such a reply. */
void request_continue(request *self);

/* Takes the response, whose headers may still be added to until control returns to the listener. */
void request_reply(request *self, unsigned status, struct MHD_Response *response);
