/* Reads a Demes model, fills in its defaults and validates it. */
#pragma once

#include "protocol/formats/demes/model.h"
#include "protocol/formats/source.h"

/* From a YAML or JSON file, or from an object in a spec. Call demes_free whether or not they succeed. */
bool demes_read(const source_location *location, demes_model *model, failure *why);
bool demes_resolve(const json_t *document, demes_model *model, failure *why);
