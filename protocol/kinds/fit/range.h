/*
 * The range of a parameter. A search sees it as a *place* from 0 to 1, on a logarithmic scale if its minimum
 * is positive.
 */
#pragma once

#include <stdbool.h>

typedef struct {
    double min, max;
    double start; /* NaN if none is given */
} parameter_range;

static inline bool range_is_logarithmic(const parameter_range *range)
{
    return range->min > 0;
}

double range_value(const parameter_range *range, double place);
double range_place(const parameter_range *range, double value);

/* That of its start, or else the middle. */
double range_first_place(const parameter_range *range);

/* What a finite difference is relative to: the value's own size, unless a linear range has it near 0. */
double range_magnitude(const parameter_range *range, double value);
