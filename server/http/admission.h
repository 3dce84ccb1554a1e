/* Who a request is from, and whether it may go on. */
#pragma once

#include "server/http/request.h"

/* Fails for one from another site's page, or by way of a proxy where TCP needs no token. */
bool admission_validate_source(const request *self, failure *why);

/* Sets the request's `asking` and calls its `admitted`, or refuses it. */
request_handler admission_begin;

/* When any request is over. */
request_handler admission_end;

/* Ends the open requests that came with this token of `bearer`'s, except the one that revoked it. */
void admission_revoke(const request *revoking, const user *bearer, int64_t token);

/* For a handler that is about to act, after work that took some time. True if it has refused the request. */
bool admission_refuse_if_revoked(request *self);
