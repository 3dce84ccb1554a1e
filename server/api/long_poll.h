/* Holds a request until its job ends. */
#pragma once

#include "server/http/request.h"

/*
 * Calls `then` when the job `self->id` has ended, the time is up, the client has left or the daemon stops. It
 * may call `on_ending` instead, when the job's end is still on its way to the disk.
 */
void long_poll_start(request *self, double seconds, request_handler *then, request_handler *on_ending);
