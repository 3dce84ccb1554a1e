/* What the scalars of YAML's core schema mean. */
#pragma once

#include <jansson.h>

/* The string that stands for .inf, which JSON lacks. */
#define YAML_INFINITY "Infinity"

/* An unquoted scalar with no tag: a null, a boolean or a number if it looks like one, else a string. */
json_t *yaml_scalar_plain(const char *text);

/* NULL if the tag, given in full, is not of the core schema or the text does not suit it. */
json_t *yaml_scalar_tagged(const char *text, const char *tag);
