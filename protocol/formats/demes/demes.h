/* Each deme's name, ancestry and start time. */
#pragma once

#include "protocol/formats/demes/instance.h"
#include "protocol/formats/demes/resolver.h"

/* `list` is the model's `demes`, after demes_check_fields, or NULL. */
bool demes_parse_demes(demes_resolver *resolver, const json_t *list);

bool demes_instantiate_demes(const demes_instance *instance);
