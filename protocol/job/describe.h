/* What the API says of each kind: its keys and its result as JSON Schema, its files, and examples. */
#pragma once

#include "protocol/job/kind.h"

/* The reply of GET /v1/kinds, for a list that ends with NULL. */
json_t *describe_kinds(const job_kind *const *list);
