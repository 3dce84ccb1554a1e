#include "protocol/kinds/population/equilibrium.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/population/sojourn.h"

typedef struct {
    double line;    /* how far a bin's middle class may lie off its line, before the bin is halved anyway */
    double effects; /* how far, in proportion, the coefficients that share one table may differ */
} tolerance;

static const tolerance FINE = {4e-4, 0.08};
static const tolerance ROUGH = {0.1, 0.8};

/* A count that falls as 1/s stays within this factor of its middle value, across a rough group. */
static const double MAX_GROUP_RATIO = 1.5;

/* A job with more mutations than this in one class is refused, so such a class need not be refined. */
static const double MAX_CLASS_MEAN = 1e30;

typedef struct {
    double theta;
    double line_tolerance;
    class_visitor *visit;
    void *context;
    sojourn density;
    double negligible; /* a number of mutations, when theta is 1 */
    class_bin bin;
} tabulation;

typedef struct {
    double copies;
    double mean;
} knot;

static knot knot_at(const tabulation *self, double copies)
{
    return (knot){copies, sojourn_class(&self->density, copies)};
}

/* The classes from `low` up to, but not including, `high`. */
static void emit(tabulation *self, knot low, knot high)
{
    const double classes = high.copies - low.copies;
    const double half_step = (high.mean - low.mean) / classes / 2;
    const double mean = classes * ((low.mean + high.mean) / 2 - half_step);
    self->bin.mean = low.mean + high.mean < MAX_CLASS_MEAN ? self->theta * fmax(mean, 0) : INFINITY;
    self->bin.first_class = (int32_t)low.copies;
    self->bin.classes = (int32_t)classes;
    self->bin.tilt = ramp_tilt(low.mean - half_step, high.mean - half_step);
    self->visit(self->context, &self->bin);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves a range of at most 2^30 */
static void refine(tabulation *self, knot low, knot high)
{
    const double classes = high.copies - low.copies;
    if (classes == 1 || !(low.mean + high.mean < MAX_CLASS_MEAN)) {
        emit(self, low, high);
        return;
    }
    const knot middle = knot_at(self, low.copies + floor(classes / 2));
    const double on_line = low.mean + (high.mean - low.mean) * (middle.copies - low.copies) / classes;
    const double error = fabs(middle.mean - on_line);
    if (error > self->line_tolerance * middle.mean && error * classes > self->negligible) {
        refine(self, low, middle);
        refine(self, middle, high);
    } else {
        emit(self, low, middle);
        emit(self, middle, high);
    }
}

/* The density can change quickly only near the ends and the breakpoints of g, so knots go there. */
static double next_knot(const sojourn *density, double copies)
{
    const double chromosomes = density->deme.chromosomes;
    double next = fmin(2 * copies, ceil((copies + chromosomes) / 2));
    for (int i = 0; i < SOJOURN_MAX_BREAKPOINTS; i++) {
        const double breakpoint = round(density->breakpoints[i] * chromosomes);
        next = breakpoint > copies ? fmin(next, breakpoint) : next;
    }
    return next;
}

static void tabulate(tabulation *self, const deme_conditions *deme)
{
    if (self->theta <= 0) {
        return;
    }
    self->density = sojourn_of(deme);
    knot low = knot_at(self, 1);
    self->negligible = 1e-9 * low.mean;
    while (low.copies < deme->chromosomes - 1) {
        const knot high = knot_at(self, next_knot(&self->density, low.copies));
        refine(self, low, high);
        low = high;
    }
    emit(self, low, (knot){deme->chromosomes, low.mean});
}

static double middle_of(const dfe_bin *bin)
{
    return bin->near + (bin->far - bin->near) * (0.5 + bin->tilt / 6);
}

/* Whether heterozygotes' fitnesses differ by no more through dominance than the tolerance allows through s.
 */
static bool has_like_dominance(const deme_conditions *deme, double start, double selection, double closeness)
{
    const double h = conditions_with_effect(*deme, start).dominance;
    const double change = conditions_with_effect(*deme, selection).dominance - h;
    return fabs(change * selection) <= closeness * fmax(fabs(h * selection), 0.25 / deme->chromosomes);
}

static effect_group group_from(const dfe_table *dfe, int first, int end, const deme_conditions *deme,
                               double closeness)
{
    const double start = middle_of(&dfe->bins[first]);
    const double reach = closeness * fmax(fabs(start), 0.25 / deme->chromosomes);
    effect_group group = {.first = first, .end = first};
    double moment = 0;
    for (; group.end < end && fabs(middle_of(&dfe->bins[group.end]) - start) <= reach; group.end++) {
        const dfe_bin *const bin = &dfe->bins[group.end];
        if (deme->dominance_in_s != NULL && !has_like_dominance(deme, start, middle_of(bin), closeness)) {
            break;
        }
        const double probability = bin->cumulative - (group.end > 0 ? bin[-1].cumulative : 0);
        group.share += probability;
        moment += probability * middle_of(bin);
    }
    group.selection = group.share > 0 ? moment / group.share : 0;
    return group;
}

int equilibrium_groups(const population_spec *spec, const deme_conditions *deme, effect_group **groups)
{
    const dfe_table *const dfe = &spec->effects;
    *groups = must_allocate((size_t)greater(dfe->count, 1) * sizeof **groups);
    if (dfe->count == 0) {
        **groups = (effect_group){.end = 1, .share = 1, .selection = deme->selection};
        return 1;
    }
    int count = 0;
    for (int first = 0; first < dfe->count; first = (*groups)[count++].end) {
        (*groups)[count] = group_from(dfe, first, dfe->count, deme, FINE.effects);
    }
    return count;
}

void equilibrium_visit(const population_spec *spec, deme_conditions deme, effect_group group,
                       class_visitor *visit, void *context)
{
    tabulation self = {2 * population_births(spec, &deme) * group.share, FINE.line, visit, context,
                       .bin = {.first_effect = group.first, .last_effect = group.end - 1}};
    deme = conditions_with_effect(deme, group.selection);
    tabulate(&self, &deme);
}

static void add_mean(void *total, const class_bin *bin)
{
    *(double *)total += bin->mean;
}

static double estimate_at(double theta, deme_conditions deme, double selection)
{
    double total = 0;
    deme = conditions_with_effect(deme, selection);
    tabulate(&(tabulation){theta, ROUGH.line, add_mean, .context = &total}, &deme);
    return total;
}

static bool are_close(double one, double other)
{
    return fmax(one, other) <= MAX_GROUP_RATIO * fmin(one, other);
}

/*
 * A wide group is counted at its mean coefficient, if its ends agree with that. Under balancing selection the
 * count may grow exponentially with s, and only there is the group split.
 */
static double estimate_group(double theta, const dfe_table *dfe, const deme_conditions *deme,
                             effect_group group)
{
    const double own_theta = theta * group.share;
    const double at_mean = estimate_at(own_theta, *deme, group.selection);
    if (group.end - group.first == 1 ||
        (are_close(at_mean, estimate_at(own_theta, *deme, middle_of(&dfe->bins[group.first]))) &&
         are_close(at_mean, estimate_at(own_theta, *deme, middle_of(&dfe->bins[group.end - 1]))))) {
        return at_mean;
    }
    double total = 0;
    for (int first = group.first; first < group.end;) {
        const effect_group part = group_from(dfe, first, group.end, deme, FINE.effects);
        total += estimate_at(theta * part.share, *deme, part.selection);
        first = part.end;
    }
    return total;
}

double equilibrium_estimate(const population_spec *spec, const deme_conditions *deme)
{
    const double theta = 2 * population_births(spec, deme);
    const dfe_table *const dfe = &spec->effects;
    if (dfe->count == 0) {
        return estimate_at(theta, *deme, deme->selection);
    }
    double total = 0;
    for (int first = 0; first < dfe->count && isfinite(total);) {
        const effect_group group = group_from(dfe, first, dfe->count, deme, ROUGH.effects);
        total += estimate_group(theta, dfe, deme, group);
        first = group.end;
    }
    return total;
}
