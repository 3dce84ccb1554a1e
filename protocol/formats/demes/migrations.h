/* Continuous migrations, each on its own and then all those into each deme together. */
#pragma once

#include "protocol/formats/demes/resolver.h"

/* `list` is the model's `migrations`, after demes_check_fields, or NULL. The demes must be resolved. */
bool demes_resolve_migrations(demes_resolver *resolver, const json_t *list);
