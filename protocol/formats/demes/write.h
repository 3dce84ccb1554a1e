#pragma once

#include "protocol/formats/demes/template.h"

/*
 * The model as it was given, in YAML, with each formula replaced by its value at a point where
 * demes_instantiate succeeds. The caller frees the text.
 */
char *demes_write(const demes_template *parsed, const double *point);
