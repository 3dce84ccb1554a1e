#include "protocol/genetics/diffusion/resolution.h"

#include "protocol/base/memory.h"
#include "protocol/base/reproducible.h"

#include <stdlib.h>

enum {
    MIN_INTERVALS = 3,    /* which give the coarsest grid enough nodes to interpolate */
    MAX_INTERVALS = 8192, /* beyond which nodes near fixation could not be told apart */
    MIGRANT_LINEAGES = 10,
    SPARE_LINEAGES = 4,
    SPARE_LINEAGES_WITH_SELECTION = 20,
    SELECTION_INTERVALS = 28 /* at level 0 */
};

/* By the demes at once. The figures at level 0 were chosen for FIRST_LEVEL to meet the tolerance. */
static const struct {
    double tolerance;
    double intervals; /* for the square root of each lineage */
    double log_step_ratio;
} BY_DEMES[MAX_DEMES_AT_ONCE + 1] = {
    [1] = {0.0005, 2.0, 1.0}, [2] = {0.005, 1.2, 1.2}, [3] = {0.02, 0.8, 1.5},
    [4] = {0.05, 0.62, 1.5},  [5] = {0.05, 0.62, 1.5},
};

static const double NEGLIGIBLE_LOG_DENSITY = 27;
static const double MAX_NEAR_FIXATION = 1e7; /* as for MAX_INTERVALS */

/* These set only how fast the error falls. They gave the least over a range of models with known spectra. */
static const double NEUTRAL_STRETCH = 0.4;
static const double CROWDING = 0.25;      /* of the nodes towards an end, against the scale of selection */
static const double FIXATION_BARRIER = 5; /* in M s, by which fixation_weight falls e-fold */
static const double MAX_VISCOSITY = 4;
static const double VISCOUS_STRENGTH = 30; /* the M m or M s at which it is half of that */
static const double GROWTH_A_STEP = 0.6;   /* against the logarithm of the ratio of steps */
static const double LONG_INTERVAL = 100;   /* in the product of its migration and its drift */

double level_refinement(int level)
{
    static const double THIRDS[] = {1, 1.2599210498948732, 1.5874010519681994};
    return THIRDS[level % 3] * (1 << level / 3);
}

double tolerance_of(const timeline *history)
{
    return BY_DEMES[history->demes_at_once].tolerance;
}

static void raise_to(int *lineages, int least)
{
    *lineages = (int)greater(*lineages, least);
}

/* The most lineages of the samples that each deme is likely to hold, whatever the model's numbers. */
static int *lineages_by_deme(const demes_model *graph, const sample_plan *sample)
{
    int *const lineages = must_allocate((size_t)graph->deme_count * sizeof *lineages);
    int total = 0;
    int largest = 0;
    for (int i = 0; i < sample->axis_count; i++) {
        const int chromosomes = (int)sample->axes[i].chromosomes;
        lineages[sample->axes[i].deme] = chromosomes;
        total += chromosomes;
        raise_to(&largest, chromosomes);
    }
    const int migrants = (int)lesser(largest, MIGRANT_LINEAGES);
    for (int i = 0; i < graph->migration_count; i++) {
        raise_to(&lineages[graph->migrations[i].source], migrants);
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        for (int from = 0; from < graph->pulses[i].source_count; from++) {
            raise_to(&lineages[graph->pulses[i].sources[from].deme], migrants);
        }
    }
    for (int deme = graph->deme_count - 1; deme >= 0; deme--) { /* ancestors are listed first */
        for (int i = 0; i < graph->demes[deme].ancestor_count; i++) {
            int *const ancestor = &lineages[graph->demes[deme].ancestors[i].deme];
            *ancestor = (int)lesser(*ancestor + lineages[deme], total);
        }
    }
    return lineages;
}

/*
 * In the angle whose squared sine is the frequency, a sample of n blurs by the same 1 / (2 sqrt n)
 * everywhere. So a grid that is about even in that angle needs nodes in proportion to sqrt n.
 */
int *grid_intervals_by_deme(const timeline *history, int level, bool has_selection)
{
    const double density = BY_DEMES[history->demes_at_once].intervals * level_refinement(level);
    const double spare_lineages = has_selection ? SPARE_LINEAGES_WITH_SELECTION : SPARE_LINEAGES;
    int *const counts = lineages_by_deme(&history->instance->graph, history->sample);
    for (int deme = 0; deme < history->instance->graph.deme_count; deme++) {
        const double intervals = ceil(density * sqrt(counts[deme] + spare_lineages));
        counts[deme] = (int)fmin(fmax(intervals, MIN_INTERVALS), MAX_INTERVALS);
    }
    return counts;
}

int selection_intervals(int level)
{
    return (int)ceil(SELECTION_INTERVALS * level_refinement(level));
}

static double immigration(const deme_forces *forces)
{
    double sum = 0;
    for (int from = 0; from < MAX_DEMES_AT_ONCE; from++) {
        sum += forces->migration[from];
    }
    return sum;
}

/* Selection that is 0 at an end, as for a recessive, still acts within 1 / sqrt(M * its slope) of it. */
static double inverse_width(double chromosomes, double selection, double slope)
{
    return chromosomes * fabs(selection) + sqrt(1 + chromosomes * fabs(slope)) - 1;
}

/* Where the density at equilibrium, which falls as e^g(x), has become negligible. */
static double highest_frequency(const deme_forces *forces, double chromosomes)
{
    const double at_loss = -chromosomes * forces->selection;
    const double slope = -chromosomes * forces->dominance;
    if (at_loss < 0 || at_loss + slope < 0 || 2 * at_loss + slope <= NEGLIGIBLE_LOG_DENSITY) {
        return 1;
    }
    return NEGLIGIBLE_LOG_DENSITY / (at_loss + sqrt(at_loss * at_loss + slope * NEGLIGIBLE_LOG_DENSITY));
}

void force_scales_add(force_scales *scales, const deme_forces *forces, double generations)
{
    const double oldest = size_at_age(forces->size, generations);
    const double most = fmax(forces->size.recent, oldest);
    const double least = fmin(forces->size.recent, oldest);
    const double at_fixation = forces->selection + forces->dominance;
    scales->top = fmax(scales->top, highest_frequency(forces, least));
    scales->migrants = fmax(scales->migrants, most * immigration(forces));
    scales->near_loss = fmax(scales->near_loss, inverse_width(most, forces->selection, forces->dominance));
    scales->near_fixation = fmax(scales->near_fixation, inverse_width(most, at_fixation, forces->dominance));

    const double barrier = fmax(-least * (forces->selection + at_fixation), 0);
    scales->fixation_weight = fmax(scales->fixation_weight, REPRODUCIBLE(exp)(-barrier / FIXATION_BARRIER));
}

/* Beyond these scales the nodes are even in the logarithm of the odds, in which selection moves steadily. */
grid_spacing spacing_for(const force_scales *scales, const timeline *history)
{
    const double near_loss = scales->top * scales->near_loss;
    const double near_fixation = scales->top * scales->near_fixation * scales->fixation_weight;
    const double lower = REPRODUCIBLE(log1p)(CROWDING * near_loss);
    const double upper = REPRODUCIBLE(log1p)(CROWDING * fmin(near_fixation, MAX_NEAR_FIXATION));

    /* One deme can afford as many nodes as its ripples need. */
    const double strength = history->demes_at_once > 1 ? scales->migrants + near_loss : 0;
    return (grid_spacing){.top = scales->top,
                          .stretch = NEUTRAL_STRETCH + (lower + upper) / 4,
                          .bias = REPRODUCIBLE(exp)((upper - lower) / 2),
                          .viscosity = MAX_VISCOSITY * strength / (strength + VISCOUS_STRENGTH)};
}

/*
 * Near an interval's start the frequencies are adjusting to its forces. Near its end, what matters of them
 * changes as fast as the samples' lineages coalesce and move.
 */
time_stepper stepper_for(const episode *interval, const deme_forces *forces, const timeline *history,
                         int level)
{
    const double generations = interval->generations;
    double recent_rate = 0;
    double oldest_rate = 0;
    double migration = 0;
    for (int place = 0; place < interval->followed.count; place++) {
        const deme_forces *const deme = &forces[place];
        const double directed =
            fabs(deme->selection) + fabs(deme->selection + deme->dominance) + immigration(deme);
        const double lineages = 1 + interval->demes[place].lineages;
        recent_rate += lineages / deme->size.recent + directed * sqrt(lineages);
        oldest_rate += 1 / size_at_age(deme->size, generations) + directed;
        migration += immigration(deme);
    }

    /* Where migration couples the axes, long steps of one axis at a time are less accurate. */
    const double coupling = migration * generations * oldest_rate * generations / LONG_INTERVAL;
    const double refinement = level_refinement(level) * (1 + REPRODUCIBLE(log1p)(coupling) / 4);
    const double log_ratio = BY_DEMES[history->demes_at_once].log_step_ratio / refinement;
    return (time_stepper){
        .forces = forces,
        .deme_count = interval->followed.count,
        .generations = generations,
        .recent_scale = 1 / recent_rate,
        .oldest_scale = 1 / oldest_rate,
        .ratio = REPRODUCIBLE(exp)(log_ratio),
        .max_growth = GROWTH_A_STEP * log_ratio,
    };
}

double stepper_step(const time_stepper *stepper, double age)
{
    /* Each step multiplies the ratio of these two distances by `ratio`. */
    const double from_end = age + stepper->recent_scale;
    const double to_start = stepper->generations - age + stepper->oldest_scale;
    const double graded = (stepper->ratio - 1) * from_end / (1 + stepper->ratio * from_end / to_start);

    double growth = 0;
    for (int place = 0; place < stepper->deme_count; place++) {
        const size_curve size = stepper->forces[place].size;
        growth = fmax(growth, fabs(size.growth + size.slope / (size.recent + size.slope * age)));
    }
    return graded / (1 + graded * growth / stepper->max_growth);
}
