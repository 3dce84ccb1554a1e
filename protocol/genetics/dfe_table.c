#include "protocol/genetics/dfe_table.h"

#include "protocol/base/memory.h"
#include "protocol/base/reproducible.h"

#include <stdlib.h>

/* A table reaches as far as the density of log |s| is within e^-25 of its peak, in bins of at most 2%. */
static const double NEGLIGIBLE = 25;
static const double MAX_BIN_WIDTH = 0.02;
static const double BINS_PER_DEVIATION = 25;

/* Below e^-32 of the mean, the rest of a gamma distribution is one bin. */
static const double MIN_LOG_RATIO = -32;

static double clamp_selection(double selection)
{
    return fmin(fmax(selection, -1), MAX_SELECTION);
}

/* The part of a bin that lies below -1. */
static double clipped_part(double near, double far)
{
    if (far >= -1) {
        return 0;
    }
    return near <= -1 ? 1 : (far + 1) / (far - near);
}

static void add_bin(dfe_table *table, double near, double far, double tilt, double weight)
{
    table->bins = must_grow(table->bins, (size_t)table->count, sizeof *table->bins);
    const double before = table->count > 0 ? table->bins[table->count - 1].cumulative : 0;
    table->bins[table->count++] =
        (dfe_bin){clamp_selection(near), clamp_selection(far), tilt, before + weight};
    table->clipped += weight * clipped_part(near, far);
}

static double density(const dfe_part *part, double z)
{
    return REPRODUCIBLE(exp)(dfe_log_density(part, z));
}

static void tabulate_smooth(const dfe_part *part, dfe_table *table)
{
    const bool is_gamma = part->family == DFE_GAMMA;
    const double mean = part->mean;
    const double peak = dfe_log_peak(part);
    const double deviation = dfe_log_deviation(part);
    const double width = fmin(MAX_BIN_WIDTH, deviation / BINS_PER_DEVIATION);
    if (width < 1e-12) {
        add_bin(table, mean, mean, 0, 1);
        return;
    }
    int first = 0;
    while (dfe_log_density(part, peak + first * width) > -NEGLIGIBLE &&
           (!is_gamma || first * width > MIN_LOG_RATIO)) {
        first--;
    }
    if (is_gamma && first * width <= MIN_LOG_RATIO) {
        const double smallest = mean * REPRODUCIBLE(exp)(first * width);
        add_bin(table, smallest, smallest, 0, density(part, first * width) / part->shape);
    }
    for (int bin = first; bin < 0 || dfe_log_density(part, peak + bin * width) > -NEGLIGIBLE; bin++) {
        const double z = peak + bin * width;
        const double near = REPRODUCIBLE(exp)(z);
        const double far = REPRODUCIBLE(exp)(z + width);
        const double simpson = density(part, z) + 4 * density(part, z + width / 2) + density(part, z + width);
        add_bin(table, mean * near, mean * far,
                ramp_tilt(density(part, z) / near, density(part, z + width) / far), simpson * width / 6);
    }
}

/* Equal values are ordered too, so that the order does not depend on the C library. */
static int compare_outcomes(const void *first, const void *second)
{
    const dfe_outcome *const one = first;
    const dfe_outcome *const other = second;
    const double difference = one->selection != other->selection ? one->selection - other->selection
                                                                 : one->probability - other->probability;
    return (difference > 0) - (difference < 0);
}

static void tabulate_discrete(const dfe_part *part, dfe_table *table)
{
    const size_t count = (size_t)part->outcome_count;
    dfe_outcome *const outcomes = must_allocate(count * sizeof *outcomes);
    memcpy(outcomes, part->outcomes, count * sizeof *outcomes);
    qsort(outcomes, count, sizeof *outcomes, compare_outcomes); /* neighbours can share an equilibrium */
    for (const dfe_outcome *one = outcomes; one < outcomes + count; one++) {
        if (one->probability > 0) {
            add_bin(table, one->selection, one->selection, 0, one->probability);
        }
    }
    free(outcomes);
}

/* Appends the bins of a part's own distribution, scaled to a share of the whole. */
static void add_part(dfe_table *table, const dfe_part *part, double share)
{
    dfe_table own = {0};
    if (part->family == DFE_DISCRETE) {
        tabulate_discrete(part, &own);
    } else {
        tabulate_smooth(part, &own);
    }
    const double before = table->count > 0 ? table->bins[table->count - 1].cumulative : 0;
    const double total = own.count > 0 ? own.bins[own.count - 1].cumulative : 1;
    for (int i = 0; i < own.count; i++) {
        own.bins[i].cumulative = before + own.bins[i].cumulative / total * share;
        table->bins = must_grow(table->bins, (size_t)table->count, sizeof *table->bins);
        table->bins[table->count++] = own.bins[i];
    }
    table->clipped += own.clipped / total * share;
    free(own.bins);
}

dfe_table dfe_tabulate(const dfe_mixture *mixture)
{
    dfe_table table = {0};
    double neutral = 0;
    for (const dfe_part *part = mixture->parts; part < mixture->parts + mixture->part_count; part++) {
        const double share = part->weight * (1 - part->neutral);
        if (share > 0) {
            add_part(&table, part, share);
        }
        neutral += part->weight * part->neutral;
    }
    if (neutral > 0) {
        add_bin(&table, 0, 0, 0, neutral);
    }
    return table;
}
