/* Reads a Demes model once, and gives its numbers their values at any number of points. */
#pragma once

#include "protocol/formats/demes/template.h"
#include "protocol/formats/source.h"

/*
 * From an object in a spec, or from a YAML or JSON file. With a `scope`, any number may be a formula in it;
 * with NULL, the model is read as its specification says. Call demes_template_free whether or not they
 * succeed.
 */
bool demes_parse(json_t *document, const formula_scope *scope, demes_template *parsed, failure *why);
bool demes_read(const source_location *location, const formula_scope *scope, demes_template *parsed,
                failure *why);

/*
 * The model at a point, which has a value for each of the scope's variables. Threads may share the template.
 * Call demes_free whether or not it succeeds.
 */
bool demes_instantiate(const demes_template *parsed, const double *point, demes_model *model, failure *why);
