/* Pulses of migration, and their order. */
#pragma once

#include "protocol/formats/demes/resolver.h"

/* `list` is the model's `pulses`, after demes_check_fields, or NULL. The demes must be resolved. */
bool demes_resolve_pulses(demes_resolver *resolver, const json_t *list);
