/* The API's table of routes. */
#pragma once

#include "server/http/request.h"

/* Ends with one that has no method. */
extern const route ROUTES[];

/* For the reply to an unknown path. */
extern const char SUGGESTED_ROUTES[];
