/* Holds a request until its job ends. */
#pragma once

#include "server/http/request.h"

/* Reads `?wait=`. False if it has refused the request. */
bool waiting_read_seconds(request *self, double *seconds);

/* Calls `then` when the job `self->id` has ended, the time is up, the client has left or the daemon stops. */
void waiting_start(request *self, double seconds, request_handler *then);
