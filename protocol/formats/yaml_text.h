/*
 * One YAML 1.2 document as JSON values, by the core schema, with anchors, aliases and merge keys (<<).
 * A key is taken as text whatever it looks like. JSON has no infinities or NaN, so .inf, -.inf and .nan
 * become the strings "Infinity", "-Infinity" and "NaN". A file over 1 MiB that opens with {" must be JSON.
 */
#pragma once

#include "protocol/formats/source.h"

/* JSON_MAX_DEPTH and JSON_MAX_VALUES hold too, and all three count what aliases stand for. */
enum {
    YAML_TEXT_MAX_BYTES = 4 << 20,
    YAML_TEXT_MAX_ANCHORS = 10000 /* each costs several times what a value does */
};

/* NULL on failure; an empty file is a null. An alias shares its anchor's value, so change nothing in it. */
json_t *yaml_text_read(const source_location *location, failure *why);
