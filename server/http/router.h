/* Matches a request against the table of routes in its http_context. */
#pragma once

#include "server/http/request.h"

/* Sets the request's route, id and name, the last borrowed from `path`; or refuses it and returns false. */
bool router_find(request *self, const char *method, const char *path);
