/* Authentication and authorisation: who sent a request, and whether they may use its route. */
#pragma once

#include "server/http/request.h"

/* Fails for a cross-site request, and for one that came through a proxy where TCP needs no token. */
bool auth_check_source(const request *self, failure *why);

/* Sets the request's `caller` and calls `then`, or refuses the request. */
void auth_begin(request *self, request_handler *then);

/* Call when any request is over. */
void auth_end(request *self);

/* Ends the open requests that came with this token of `bearer`'s, except the one that revoked it. */
void auth_revoke(const request *revoking, const user *bearer, int64_t token);

/* For a handler that resumes after a wait. True if it has refused the request. */
bool auth_refuse_if_revoked(request *self);
