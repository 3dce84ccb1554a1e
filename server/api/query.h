/* Reads the parameters of a query string. */
#pragma once

#include "server/http/request.h"

/* A whole number from 1 to `max`. Leaves `value` alone if it is absent. */
bool query_read_positive(const request *self, const char *key, int64_t max, int64_t *value, failure *why);

/* `?wait=`, or 0. False if it has refused the request. */
bool query_read_wait(request *self, double *seconds);
