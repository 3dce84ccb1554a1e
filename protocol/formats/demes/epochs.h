/* A deme's epochs: their times, sizes and rates of selfing and cloning. */
#pragma once

#include "protocol/formats/demes/resolver.h"

/* Gives a deme that has its name and start time the epochs of its `mapping`, and its end time. */
bool demes_resolve_epochs(demes_resolver *resolver, const json_t *mapping, demes_deme *deme);
