#pragma once

#include "gpu/kinds/fit/search.h"
#include "gpu/kinds/fit/uncertainty.h"

/* Raises a finished fit's warnings and writes its files. Returns as a simulation's `finish` does. */
json_t *fit_report(evaluator *model, const search *searches, const uncertainty *errors);
