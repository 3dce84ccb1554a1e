/* Holds a request until its job ends. */
#pragma once

#include "server/http/request.h"

/* Calls `then` when the job `self->id` has ended, the time is up, the client has left or the daemon stops. */
void long_poll_start(request *self, double seconds, request_handler *then);
