#include "protocol/kinds/population/sojourn.h"

#include "protocol/base/memory.h"

/* The integrand is dropped once it has fallen by between e^-18 and e^-22. */
static const double MIN_FALL = 18;
static const double MAX_FALL = 22;

/* Gauss-Legendre quadrature on [-1, 1] with twelve points: half of them, and their weights. */
static const double GAUSS[][2] = {
    {0.1252334085114689, 0.2491470458134028}, {0.3678314989981802, 0.2334925365383548},
    {0.5873179542866175, 0.2031674267230659}, {0.7699026741943047, 0.1600783285433462},
    {0.9041172563704749, 0.1069393259953184}, {0.9815606342467192, 0.0471753363865118},
};

/* g(from + u) - g(from), or g(from - u) - g(from), as c1 u + c2 u^2 + c3 u^3. */
typedef struct {
    double c1;
    double c2;
    double c3;
} rise;

static double rise_at(rise cubic, double u)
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

static rise rise_between(const deme_conditions *deme, double from, double to)
{
    const double direction = to > from ? 1 : -1;
    const bool is_lethal = deme->selection + deme->selection_slope * (from + to) / 2 < -1;
    const double s = is_lethal ? -1 : deme->selection + deme->selection_slope * from;
    const double s_slope = is_lethal ? 0 : deme->selection_slope * direction;
    const double d = dominance_at_zero(deme) + dominance_slope(deme) * from;
    const double d_slope = dominance_slope(deme) * direction;
    const double scale = 2 * deme->chromosomes * direction;
    return (rise){scale * s * d, scale * (s * d_slope + s_slope * d) / 2, scale * s_slope * d_slope / 3};
}

/* Of exp(-cubic), which falls from 1, between 0 and `length`. */
static double integrate(rise cubic, double length)
{
    if (rise_at(cubic, length) == 0) {
        return length;
    }
    for (double short_of = 0; rise_at(cubic, length) > MAX_FALL;) {
        const double middle = (short_of + length) / 2;
        if (rise_at(cubic, middle) < MIN_FALL) {
            short_of = middle;
        } else {
            length = middle;
        }
    }
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(GAUSS); i++) {
        sum += GAUSS[i][1] * (REPRODUCIBLE(exp)(-rise_at(cubic, length * (1 - GAUSS[i][0]) / 2)) +
                              REPRODUCIBLE(exp)(-rise_at(cubic, length * (1 + GAUSS[i][0]) / 2)));
    }
    return sum * length / 2;
}

static double log_of_sum(double one, double other)
{
    const double larger = fmax(one, other);
    return larger + REPRODUCIBLE(log1p)(REPRODUCIBLE(exp)(fmin(one, other) - larger));
}

/* Each monotone piece is integrated from its end with the least g, where the integrand is greatest. */
static double log_integral(const sojourn *self, double x)
{
    double total = -INFINITY;
    double risen = 0; /* g(from) - g(x) */
    double from = x;
    for (const double *to = self->turns; from < 1; to++) {
        if (*to <= from) {
            continue;
        }
        const rise onward = rise_between(&self->deme, from, *to);
        const double change = rise_at(onward, *to - from);
        const double area =
            integrate(change >= 0 ? onward : rise_between(&self->deme, *to, from), *to - from);
        const double piece = REPRODUCIBLE(log)(area) - risen - fmin(change, 0);
        total = from == x ? piece : log_of_sum(total, piece);
        risen += change;
        from = *to;
    }
    return total;
}

static void add_turn(sojourn *self, double x)
{
    for (int i = 0; i < SOJOURN_MAX_TURNS && x > 0; i++) {
        const double displaced = fmax(self->turns[i], x);
        self->turns[i] = fmin(self->turns[i], x);
        x = displaced;
    }
}

sojourn sojourn_of(const deme_conditions *deme)
{
    sojourn self = {*deme, {1, 1, 1, 1}, 0};
    if (deme->selection_slope != 0) {
        add_turn(&self, -deme->selection / deme->selection_slope);
        add_turn(&self, (-1 - deme->selection) / deme->selection_slope);
    }
    if (dominance_slope(deme) != 0) {
        add_turn(&self, -dominance_at_zero(deme) / dominance_slope(deme));
    }
    self.log_scale = log_integral(&self, 0);
    return self;
}

double sojourn_class(const sojourn *self, double copies)
{
    const double x = copies / self->deme.chromosomes;
    return REPRODUCIBLE(exp)(log_integral(self, x) - self->log_scale) / (copies * (1 - x));
}
