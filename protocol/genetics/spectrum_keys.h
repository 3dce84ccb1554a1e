#pragma once

#include "protocol/job/param.h"

/* The rows of a result that describe a sample's spectrum, for a row of the type PARAM_GROUP. */
extern const param SPECTRUM_RESULT_KEYS[];
