/*
 * Takes each request through its steps: check the source, find the route, authenticate, read the body, call
 * the handler, send the reply. These are libmicrohttpd's (MHD's) callbacks.
 */
#pragma once

#include "server/http/request.h"

enum {
    CONNECTION_BUFFER_BYTES = 16 << 10 /* bounds the headers. Small, since MHD clears it after each request */
};

/* The `context` of both callbacks. */
typedef struct {
    http_context *http;
    poller *poller;
} dispatcher;

enum MHD_Result dispatch_request(void *context, struct MHD_Connection *mhd, const char *path,
                                 const char *method, const char *version, const char *bytes, size_t *count,
                                 void **state);

void dispatch_request_ended(void *context, struct MHD_Connection *mhd, void **state,
                            enum MHD_RequestTerminationCode reason);
