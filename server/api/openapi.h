#pragma once

#include <jansson.h>

/* openapi.yaml, with the version, and with each kind's spec from its parameter table. */
json_t *openapi_document(void);
