/* Pulses of migration, and their order. */
#pragma once

#include "protocol/formats/demes/instance.h"
#include "protocol/formats/demes/resolver.h"

/* `list` is the model's `pulses`, after demes_check_fields, or NULL. The demes must be parsed. */
bool demes_parse_pulses(demes_resolver *resolver, const json_t *list);

/* The demes must be instantiated. */
bool demes_instantiate_pulses(const demes_instance *instance);
