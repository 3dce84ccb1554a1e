/* A deme's epochs: their times, sizes and rates of selfing and cloning. */
#pragma once

#include "protocol/formats/demes/instance.h"
#include "protocol/formats/demes/resolver.h"

/* Gives a deme that has its name the epochs of its `mapping`. */
bool demes_parse_epochs(demes_resolver *resolver, const json_t *mapping, deme_template *deme);

/* Gives a deme that has its name and start time its epochs and its end time. */
bool demes_instantiate_epochs(const demes_instance *instance, const deme_template *parsed, demes_deme *deme);
