#pragma once

#include <jansson.h>

/* JSON values as a document that YAML 1.1 and 1.2 read alike. The caller frees the text. */
char *yaml_write(const json_t *document);
