/* The ways in which one job's file can begin another job, of its own kind or of another. */
#pragma once

#include <jansson.h>

/* The list that /v1/kinds gives as the `sequels` of the kind with this name. */
json_t *describe_sequels(const char *kind);
