/* The summary statistics of a spectrum, defined as in dadi. */
#include "gpu/genetics/statistics.h"

#include "gpu/runtime/result_numbers.h"

#include <math.h>

typedef struct {
    double segregating;
    double diversity; /* the mean number of differences between two chromosomes */
} deme_sums;

/* With the names of Tajima (1989). */
static json_t *describe_deme(deme_sums sums, int64_t chromosomes)
{
    const double n = (double)chromosomes;
    const double sites = sums.segregating;
    double a1 = 0;
    double a2 = 0;
    for (int64_t i = chromosomes - 1; i >= 1; i--) {
        a1 += 1 / (double)i;
        a2 += 1 / ((double)i * (double)i);
    }
    const double b1 = (n + 1) / (3 * (n - 1));
    const double b2 = 2 * (n * n + n + 3) / (9 * n * (n - 1));
    const double c1 = b1 - 1 / a1;
    const double c2 = b2 - (n + 2) / (a1 * n) + a2 / (a1 * a1);
    const double variance = c1 / a1 * sites + c2 / (a1 * a1 + a2) * sites * (sites - 1);
    const double theta = sites / a1;

    /* With under four chromosomes the two estimates are one, and the variance is 0 but for rounding. */
    const double tajima = chromosomes >= 4 ? (sums.diversity - theta) / sqrt(variance) : NAN;
    return json_pack("{s:f, s:o, s:o, s:o}", "segregating_sites", sites, "pi",
                     number_or_null(n > 1 ? sums.diversity : NAN), "theta_w", number_or_null(theta),
                     "tajima_d", number_or_null(tajima));
}

/* The components of variance of Weir and Cockerham (1984), under random mating. */
typedef struct {
    double between;
    double within;
} components;

static components components_of(const sample_plan *sample, const int64_t *copies)
{
    const double demes = sample->axis_count;
    double total = 0;
    double squares = 0;
    double derived = 0;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        const double size = (double)sample->axes[axis].chromosomes;
        total += size;
        squares += size * size;
        derived += (double)copies[axis];
    }
    const double mean_size = total / demes;
    const double effective_size = (total - squares / total) / (demes - 1);
    const double frequency = derived / total;
    double spread = 0;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        const double size = (double)sample->axes[axis].chromosomes;
        const double deviation = (double)copies[axis] / size - frequency;
        spread += size * deviation * deviation / ((demes - 1) * mean_size);
    }
    const double inside = (frequency * (1 - frequency) - (demes - 1) / demes * spread) / (2 * mean_size - 1);
    return (components){mean_size / effective_size * (spread - inside), 2 * mean_size * inside};
}

void statistics_add(json_t *result, const frequency_spectrum *spectrum)
{
    const sample_plan *const sample = spectrum->sample;
    deme_sums sums[MAX_LIVING] = {0};
    components all = {0};
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0; cell < sample->cells; cell++, spectrum_next_cell(sample, copies)) {
        const double sites = spectrum->sites[cell];
        for (int axis = 0; axis < sample->axis_count && sites > 0; axis++) {
            const double n = (double)sample->axes[axis].chromosomes;
            const double derived = (double)copies[axis];
            if (derived > 0 && derived < n) {
                sums[axis].segregating += sites;
                sums[axis].diversity += sites * 2 * derived * (n - derived) / (n * (n - 1));
            }
        }
        if (sites > 0 && sample->axis_count > 1) {
            const components one = components_of(sample, copies);
            all.between += sites * one.between;
            all.within += sites * one.within;
        }
    }
    json_t *const by_deme = json_object();
    for (int axis = 0; axis < sample->axis_count; axis++) {
        json_object_set_new(by_deme, spectrum_deme_name(spectrum, axis),
                            describe_deme(sums[axis], sample->axes[axis].chromosomes));
    }
    json_object_set_new(result, "statistics", by_deme);
    if (sample->axis_count > 1) {
        json_object_set_new(result, "fst", number_or_null(all.between / (all.between + all.within)));
    }
}
