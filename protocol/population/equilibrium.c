#include "protocol/population/equilibrium.h"

#include "protocol/population/sojourn.h"

typedef struct {
    double line;    /* how far a bin's middle class may lie off its line, before the bin is halved anyway */
    double effects; /* how far, in proportion, the coefficients that share one table may differ */
} tolerance;

static const tolerance FINE = {4e-4, 0.08};
static const tolerance ROUGH = {0.1, 0.8};

/* No start with a class this full can be run, so it need not be described well. */
static const double ABSURD = 1e30;

typedef struct {
    sojourn density;
    double theta;
    double line_tolerance;
    double negligible; /* a number of mutations, when theta is 1 */
    class_bin bin;
    class_visitor *visit;
    void *context;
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
    self->bin.mean = low.mean + high.mean < ABSURD ? self->theta * fmax(mean, 0) : INFINITY;
    self->bin.first_class = (int32_t)low.copies;
    self->bin.classes = (int32_t)classes;
    self->bin.tilt = ramp_tilt(low.mean - half_step, high.mean - half_step);
    self->visit(self->context, &self->bin);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves a range of at most 2^30 */
static void refine(tabulation *self, knot low, knot high)
{
    const double classes = high.copies - low.copies;
    if (classes == 1 || !(low.mean + high.mean < ABSURD)) {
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

/* The density can change quickly only near the ends and the turns of g, so knots go there. */
static double next_knot(const sojourn *density, double copies)
{
    const double chromosomes = density->deme.chromosomes;
    double next = fmin(2 * copies, ceil((copies + chromosomes) / 2));
    for (int i = 0; i < SOJOURN_MOST_TURNS; i++) {
        const double turn = round(density->turns[i] * chromosomes);
        next = turn > copies ? fmin(next, turn) : next;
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

/* Neighbouring bins of the DFE share a table, made for their mean coefficient. */
static void tabulate_mixture(tabulation *self, const dfe_table *dfe, deme_conditions deme, double closeness)
{
    const double theta = self->theta;
    double below = 0;
    for (int next = 0; next < dfe->count;) {
        const double first = middle_of(&dfe->bins[next]);
        const double reach = closeness * fmax(fabs(first), 0.25 / deme.chromosomes);
        double share = 0;
        double moment = 0;
        self->bin.first_effect = next;
        for (; next < dfe->count && fabs(middle_of(&dfe->bins[next]) - first) <= reach; next++) {
            const double probability = dfe->bins[next].cumulative - below;
            below = dfe->bins[next].cumulative;
            share += probability;
            moment += probability * middle_of(&dfe->bins[next]);
        }
        self->bin.last_effect = next - 1;
        self->theta = theta * share;
        deme.selection = share > 0 ? moment / share : 0;
        tabulate(self, &deme);
    }
}

static void visit_within(tolerance allowed, const population_spec *spec, const deme_conditions *deme,
                         class_visitor *visit, void *context)
{
    tabulation self = {.theta = 2 * conditions_births(spec, deme),
                       .line_tolerance = allowed.line,
                       .visit = visit,
                       .context = context};
    if (spec->effects.count > 0) {
        tabulate_mixture(&self, &spec->effects, *deme, allowed.effects);
    } else {
        tabulate(&self, deme);
    }
}

void equilibrium_visit(const population_spec *spec, const deme_conditions *deme, class_visitor *visit,
                       void *context)
{
    visit_within(FINE, spec, deme, visit, context);
}

static void add_mean(void *total, const class_bin *bin)
{
    *(double *)total += bin->mean;
}

double equilibrium_estimate(const population_spec *spec, const deme_conditions *deme)
{
    double total = 0;

    /* Under balancing selection the count grows exponentially with s, so coefficients cannot be pooled. */
    const bool may_balance = deme->dominance < 0 || deme->dominance > 1 || deme->selection_slope != 0;
    visit_within((tolerance){ROUGH.line, may_balance ? FINE.effects : ROUGH.effects}, spec, deme, add_mean,
                 &total);
    return total;
}
