#pragma once

#include <jansson.h>
#include <math.h>

/* For a result. JSON has no NaN or infinity, and -0 would only puzzle a reader. */
static inline json_t *number_or_null(double number)
{
    return isfinite(number) ? json_real(number + 0.0) : json_null();
}
