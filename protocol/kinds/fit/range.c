#include "protocol/kinds/fit/range.h"

#include "protocol/base/reproducible.h"

static const double NEAR_ZERO = 1e-3; /* of a linear range */

static double scaled(const parameter_range *range, double value)
{
    return range_is_logarithmic(range) ? REPRODUCIBLE(log)(value) : value;
}

double range_value(const parameter_range *range, double place)
{
    if (place <= 0 || place >= 1) {
        return place <= 0 ? range->min : range->max;
    }
    const double low = scaled(range, range->min);
    const double between = low + place * (scaled(range, range->max) - low);
    const double value = range_is_logarithmic(range) ? REPRODUCIBLE(exp)(between) : between;
    return fmin(fmax(value, range->min), range->max);
}

double range_place(const parameter_range *range, double value)
{
    const double low = scaled(range, range->min);
    return (scaled(range, value) - low) / (scaled(range, range->max) - low);
}

double range_first_place(const parameter_range *range)
{
    return isnan(range->start) ? 0.5 : range_place(range, range->start);
}

double range_magnitude(const parameter_range *range, double value)
{
    return range_is_logarithmic(range) ? value : fmax(fabs(value), NEAR_ZERO * (range->max - range->min));
}
