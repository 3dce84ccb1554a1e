/* Each deme's name, ancestry and start time. */
#pragma once

#include "protocol/formats/demes/resolver.h"

/* `list` is the model's `demes`, after demes_check_fields, or NULL. */
bool demes_resolve_demes(demes_resolver *resolver, const json_t *list);
