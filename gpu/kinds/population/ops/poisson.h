#pragma once

#include "gpu/kinds/population/ops/random.h"

/* An exact draw, on the host, for a mean from 0 to 2^40. The other arguments say which draw it is. */
int64_t poisson_draw(double mean, uint64_t seed, random_purpose purpose, uint32_t index, uint32_t generation);
