#include "protocol/kinds/population/sojourn.h"

#include "protocol/base/portable.h"
#include "protocol/base/reproducible.h"

/* The integrand is dropped once it has fallen by between e^-18 and e^-22. */
static const double MIN_FALL = 18;
static const double MAX_FALL = 22;

/* Past this, 1 - exp(-fall) rounds to 1. */
static const double FALL_TO_NOTHING = 38;

/* Gauss-Legendre quadrature on [-1, 1]. */
enum {
    GAUSS_POINTS = 12
};
static const double GAUSS_NODES[GAUSS_POINTS] = {
    -0.9815606342467192, -0.9041172563704749, -0.7699026741943047, -0.5873179542866175,
    -0.3678314989981802, -0.1252334085114689, 0.1252334085114689,  0.3678314989981802,
    0.5873179542866175,  0.7699026741943047,  0.9041172563704749,  0.9815606342467192};
static const double GAUSS_WEIGHTS[GAUSS_POINTS] = {
    0.0471753363865118, 0.1069393259953184, 0.1600783285433462, 0.2031674267230659,
    0.2334925365383548, 0.2491470458134028, 0.2491470458134028, 0.2334925365383548,
    0.2031674267230659, 0.1600783285433462, 0.1069393259953184, 0.0471753363865118};

/* g(from + u) - g(from), or g(from - u) - g(from), as c1 u + c2 u^2 + c3 u^3. */
typedef struct {
    double c1;
    double c2;
    double c3;
} cubic_increment;

PORTABLE double increment_at(cubic_increment cubic, double u)
{
    return u * (cubic.c1 + u * (cubic.c2 + u * cubic.c3));
}

/* g' is 2M s(y) d(y), where d, the dominance seen at frequency y, is a line too. */
static double dominance_at_zero(const deme_conditions *deme)
{
    return deme->inbreeding + (1 - deme->inbreeding) * deme->dominance;
}

static double dominance_slope(const deme_conditions *deme)
{
    return (1 - deme->inbreeding) * (1 - 2 * deme->dominance);
}

static cubic_increment increment_between(const deme_conditions *deme, double from, double to)
{
    const double direction = to > from ? 1 : -1;
    const bool is_lethal = deme->selection + deme->selection_slope * (from + to) / 2 < -1;
    const double s = is_lethal ? -1 : deme->selection + deme->selection_slope * from;
    const double s_slope = is_lethal ? 0 : deme->selection_slope * direction;
    const double d = dominance_at_zero(deme) + dominance_slope(deme) * from;
    const double d_slope = dominance_slope(deme) * direction;
    const double scale = 2 * deme->chromosomes * direction;
    return (cubic_increment){scale * s * d, scale * (s * d_slope + s_slope * d) / 2,
                             scale * s_slope * d_slope / 3};
}

/*
 * exp(-fall), to 1e-14 of its peak, for a fall of up to MAX_FALL: the 64th power of a Taylor series. A DFE
 * takes a million of these, and unlike the library's they are vectorised with the same bits on any processor.
 */
PORTABLE double decay(double fall)
{
    double value = 1;
    UNROLL
    for (int power = 10; power > 0; power--) {
        value = 1 - fall * (1.0 / 64 / power) * value;
    }
    UNROLL
    for (int squaring = 0; squaring < 6; squaring++) {
        value *= value;
    }
    return value;
}

/* Of exp(-cubic), which falls from 1, between 0 and `length`. */
static double integrate(cubic_increment cubic, double length)
{
    if (increment_at(cubic, length) == 0) {
        return length;
    }
    if (cubic.c2 == 0 && cubic.c3 == 0) { /* as with h = 1/2 */
        const double fall = cubic.c1 * length;
        return (fall > FALL_TO_NOTHING ? 1 : -REPRODUCIBLE(expm1)(-fall)) / cubic.c1;
    }
    for (double lower = 0; increment_at(cubic, length) > MAX_FALL;) {
        const double middle = (lower + length) / 2;
        if (increment_at(cubic, middle) < MIN_FALL) {
            lower = middle;
        } else {
            length = middle;
        }
    }
    double terms[GAUSS_POINTS];
    for (int i = 0; i < GAUSS_POINTS; i++) {
        terms[i] = GAUSS_WEIGHTS[i] * decay(increment_at(cubic, length * (1 + GAUSS_NODES[i]) / 2));
    }
    double sum = 0;
    for (int i = 0; i < GAUSS_POINTS; i++) {
        sum += terms[i];
    }
    return sum * length / 2;
}

/* factor * exp(exponent). */
typedef struct {
    double factor;
    double exponent;
} scaled;

static scaled scaled_sum(scaled one, scaled other)
{
    const scaled larger = one.exponent > other.exponent ? one : other;
    const scaled smaller = one.exponent > other.exponent ? other : one;
    return (scaled){larger.factor + smaller.factor * REPRODUCIBLE(exp)(smaller.exponent - larger.exponent),
                    larger.exponent};
}

/* H(x). Each monotone piece is integrated from its end with the smaller g, where the integrand is greatest.
 */
static scaled integral_from(const sojourn *self, double x)
{
    scaled total = {0, 0};
    double g_so_far = 0; /* g(from) - g(x) */
    double from = x;
    for (const double *to = self->breakpoints; from < 1; to++) {
        if (*to <= from) {
            continue;
        }
        const cubic_increment onward = increment_between(&self->deme, from, *to);
        const double change = increment_at(onward, *to - from);
        const double area =
            integrate(change >= 0 ? onward : increment_between(&self->deme, *to, from), *to - from);
        const scaled piece = {area, -g_so_far - (change < 0 ? change : 0)};
        total = from == x ? piece : scaled_sum(total, piece);
        g_so_far += change;
        from = *to;
    }
    return total;
}

static void add_breakpoint(sojourn *self, double x)
{
    for (int i = 0; i < SOJOURN_MAX_BREAKPOINTS && x > 0; i++) {
        const double displaced = fmax(self->breakpoints[i], x);
        self->breakpoints[i] = fmin(self->breakpoints[i], x);
        x = displaced;
    }
}

sojourn sojourn_of(const deme_conditions *deme)
{
    sojourn self = {*deme, .breakpoints = {1, 1, 1, 1}};
    if (deme->selection_slope != 0) {
        add_breakpoint(&self, -deme->selection / deme->selection_slope);
        add_breakpoint(&self, (-1 - deme->selection) / deme->selection_slope);
    }
    if (dominance_slope(deme) != 0) {
        add_breakpoint(&self, -dominance_at_zero(deme) / dominance_slope(deme));
    }
    const scaled whole = integral_from(&self, 0);
    self.whole_factor = whole.factor;
    self.whole_exponent = whole.exponent;
    return self;
}

double sojourn_class(const sojourn *self, double copies)
{
    const double x = copies / self->deme.chromosomes;
    const scaled part = integral_from(self, x);
    return part.factor * REPRODUCIBLE(exp)(part.exponent - self->whole_exponent) /
           (self->whole_factor * copies * (1 - x));
}
