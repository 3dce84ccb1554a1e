/*
 * The summary statistics of a spectrum, defined as in dadi. One thread adds up each sum, in the order of the
 * cells, so none depends on how many threads there are.
 */
#include "gpu/genetics/statistics.h"

#include "gpu/runtime/result_numbers.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHUNK_CELLS = 1 << 11,
    TERMS_AT_A_TIME = 1 << 18
};

typedef struct {
    double segregating;
    double diversity; /* the mean number of differences between two chromosomes */
} deme_sums;

static deme_sums sum_deme(const frequency_spectrum *spectrum, int axis)
{
    const sample_plan *const sample = spectrum->sample;
    const int64_t chromosomes = sample->axes[axis].chromosomes;
    int64_t stride = 1;
    for (int later = axis + 1; later < sample->axis_count; later++) {
        stride *= sample->axes[later].chromosomes + 1;
    }
    const double n = (double)chromosomes;
    deme_sums sums = {0};
    for (int64_t first = 0; first < sample->cells; first += stride * (chromosomes + 1)) {
        for (int64_t copies = 1; copies < chromosomes; copies++) {
            const double *const sites = spectrum->sites + first + copies * stride;
            const double derived = (double)copies;
            for (int64_t i = 0; i < stride; i++) {
                sums.segregating += sites[i];
                sums.diversity += sites[i] * 2 * derived * (n - derived) / (n * (n - 1));
            }
        }
    }
    return sums;
}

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
    const double tajima =
        chromosomes >= 4 && isfinite(variance) ? (sums.diversity - theta) / sqrt(variance) : NAN;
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

/* Of the cells from `first` until `end`, each times its sites. */
static void weigh_components(const frequency_spectrum *spectrum, int64_t first, int64_t end,
                             components *terms)
{
    int64_t copies[MAX_LIVING] = {0};
    spectrum_locate_cell(spectrum->sample, first, copies);
    for (int64_t cell = first; cell < end; cell++, spectrum_next_cell(spectrum->sample, copies)) {
        const double sites = spectrum->sites[cell];
        const components one = sites > 0 ? components_of(spectrum->sample, copies) : (components){0};
        terms[cell - first] = (components){sites * one.between, sites * one.within};
    }
}

static double find_fst(const frequency_spectrum *spectrum, int threads)
{
    const int64_t cells = spectrum->sample->cells;
    components *const terms = must_allocate((size_t)lesser(cells, TERMS_AT_A_TIME) * sizeof *terms);
    components all = {0};
    for (int64_t first = 0; first < cells; first += TERMS_AT_A_TIME) {
        const int64_t count = lesser(cells - first, TERMS_AT_A_TIME);
#pragma omp parallel for num_threads(threads)
        for (int64_t term = 0; term < count; term += CHUNK_CELLS) {
            weigh_components(spectrum, first + term, first + lesser(term + CHUNK_CELLS, count), terms + term);
        }
        for (int64_t term = 0; term < count; term++) {
            all.between += terms[term].between;
            all.within += terms[term].within;
        }
    }
    free(terms);
    return all.between / (all.between + all.within);
}

void statistics_add(json_t *result, const frequency_spectrum *spectrum, int threads)
{
    const sample_plan *const sample = spectrum->sample;
    threads = spectrum_threads(sample, threads);
    deme_sums sums[MAX_LIVING] = {0};
#pragma omp parallel for num_threads(threads)
    for (int axis = 0; axis < sample->axis_count; axis++) {
        sums[axis] = sum_deme(spectrum, axis);
    }
    json_t *const by_deme = json_object();
    for (int axis = 0; axis < sample->axis_count; axis++) {
        json_object_set_new(by_deme, spectrum_deme_name(spectrum, axis),
                            describe_deme(sums[axis], sample->axes[axis].chromosomes));
    }
    json_object_set_new(result, "statistics", by_deme);
    if (sample->axis_count > 1) {
        json_object_set_new(result, "fst", number_or_null(find_fst(spectrum, threads)));
    }
}
