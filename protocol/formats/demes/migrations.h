/* Continuous migrations, each on its own and then all those into each deme together. */
#pragma once

#include "protocol/formats/demes/instance.h"
#include "protocol/formats/demes/resolver.h"

/* `list` is the model's `migrations`, after demes_check_fields, or NULL. The demes must be parsed. */
bool demes_parse_migrations(demes_resolver *resolver, const json_t *list);

/* The demes must be instantiated. */
bool demes_instantiate_migrations(const demes_instance *instance);
