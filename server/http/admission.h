/* Who a request is from, and whether it may go on. */
#pragma once

#include "server/http/request.h"

/* Sets the request's `asking` and calls its `admitted`, or refuses it. */
request_handler admission_begin;

/* When any request is over. */
request_handler admission_end;
