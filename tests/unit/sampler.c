/* The laws of the samplers, worked out from their random words rather than estimated by drawing. */
#include "gpu/kinds/population/ops/poisson.h"
#include "gpu/kinds/population/ops/step.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

#include <stdlib.h>

/* The bounds that docs/population.md states. */
static const double MAX_DISTANCE = 4.5e-4;
static const double MAX_MEAN_ERROR = 5e-5;
static const double MAX_CHANGE_ERROR = 5e-7;
static const double MAX_VARIANCE_ERROR = 5e-4;
static const double WORD_CHANCE = 0x1p-32;

typedef struct {
    double trials;
    double chance;
    const normal_piece *normals;
    int64_t first; /* the count that masses[0] is for */
    int64_t length;
    double *masses;
    const fp32_moments *fp32; /* or NULL for the general sampler */
    float copies;             /* from which a mild draw starts */
    double change;            /* that it expects, of which the mean may be off by a share */
} law;

static law law_for(double trials, double chance)
{
    const double reach = 8 * sqrt(trials * chance * (1 - chance)) + 40;
    law made = {trials, chance, normal_table(), .first = (int64_t)fmax(trials * chance - reach, 0)};
    made.length = (int64_t)fmin(trials * chance + reach, trials) - made.first + 1;
    made.masses = must_allocate((size_t)made.length * sizeof *made.masses);
    return made;
}

WITH_FMA static int32_t draw(const law *self, int64_t word)
{
    if (self->fp32 != NULL) {
        return fp32_clamp(fp32_draw(*self->fp32, self->copies, normal_of(self->normals, (uint32_t)word)),
                          (float)self->trials);
    }
    return binomial_draw(self->normals, self->trials, self->chance, (uint32_t)word);
}

static void add_words(law *self, int32_t count, int64_t words)
{
    if (count < self->first || count >= self->first + self->length) {
        give_up("%d of %.0f at %g is out of all reach", count, self->trials, self->chance);
    }
    self->masses[count - self->first] += (double)words * WORD_CHANCE;
}

/*
 * Among the even words, or the odd, a draw is monotone piece by piece, so the words that give one count are
 * found by halving. `first` and `end` count pairs of words.
 */
static void add_piece(law *self, int64_t first, int64_t end, int parity)
{
    while (first < end) {
        const int32_t count = draw(self, 2 * first + parity);
        int64_t last = first;
        for (int64_t stride = end - 1 - first; stride > 0; stride = (stride + (stride > 1)) / 2) {
            last += last + stride < end && draw(self, 2 * (last + stride) + parity) == count ? stride : 0;
        }
        add_words(self, count, last - first + 1);
        first = last + 1;
    }
}

/* The pieces shrink towards the words for the far tails. */
static void find_by_halving(law *self)
{
    for (int64_t first = 0; first < INT64_C(1) << 31;) {
        const int64_t end = lesser(first + lesser(first / 8 + 1, 1 << 20), INT64_C(1) << 31);
        add_piece(self, first, end, 0);
        add_piece(self, first, end, 1);
        first = end;
    }
}

/* Assumes only that the sampler for common counts rounds all but a word's last bit to a float. */
static void find_by_enumerating(law *self)
{
    for (int64_t word = 0; word < INT64_C(1) << 32;) {
        const int64_t alike = word < 1 << 25 ? 2 : INT64_C(1) << (highest_bit((uint64_t)word) - 24);
        add_words(self, draw(self, word), alike / 2);
        add_words(self, draw(self, word + 1), alike / 2);
        word += alike;
    }
}

typedef struct {
    double distance;
    double mean;
    double variance;
} errors;

/* Frees the masses. */
static void check_law(law *self, errors *worst)
{
    const long double n = self->trials;
    const long double p = self->chance;
    const double variance = (double)(n * p * (1 - p));
    long double exact = expl(lgammal(n + 1) - lgammal(self->first + 1) - lgammal(n - self->first + 1) +
                             self->first * logl(p) + (n - self->first) * log1pl(-p));
    long double total = 0;
    errors found = {0};
    for (int64_t i = 0; i < self->length; i++) {
        const long double count = self->first + i;
        const double offset = (double)(count - n * p);
        total += self->masses[i];
        found.distance += (double)fabsl(self->masses[i] - exact) / 2;
        found.mean += self->masses[i] * offset;
        found.variance += self->masses[i] * offset * offset;
        exact *= (n - count) / (count + 1) * p / (1 - p);
    }
    free(self->masses);
    found.mean = fabs(found.mean) - MAX_CHANGE_ERROR * self->change;
    found.variance = fmax(fabs(found.variance - variance) - WORD_CHANCE, 0) / variance;
    cr_expect(total == 1 && found.distance <= MAX_DISTANCE && found.mean <= MAX_MEAN_ERROR &&
                  found.variance <= MAX_VARIANCE_ERROR,
              "%.0f trials at %.17g: distance %g, mean off by %g, variance by %g", self->trials, self->chance,
              found.distance, found.mean, found.variance);
    *worst = (errors){fmax(worst->distance, found.distance), fmax(worst->mean, found.mean),
                      fmax(worst->variance, found.variance)};
}

static void check_both_ends(double trials, double mean, errors *worst)
{
    for (int end = 0; end < 2 && mean <= trials / 2; end++) {
        law one = law_for(trials, end == 0 ? mean / trials : 1 - mean / trials);
        find_by_halving(&one);
        check_law(&one, worst);
    }
}

Test(sampler, the_binomial_keeps_its_bounds_at_every_size_and_chance)
{
    static const double TRIALS[] = {1,   2,   3,   10,   27,    28,  29,  33,        50,
                                    100, 400, 449, 1000, 20001, 2e5, 3e7, 2147483647};
    errors worst = {0};
    for (size_t i = 0; i < COUNT_OF(TRIALS); i++) {
        for (int step = -12; step <= 18; step++) {
            check_both_ends(TRIALS[i], pow(10, step / 2.0) * 1.003, &worst);
        }
        /* Closely where the two methods meet, since each is at its worst there. */
        for (int step = 0; step <= 100; step++) {
            check_both_ends(TRIALS[i], 5.0001 + 0.1 * step, &worst);
        }
    }
    cr_log_info("the worst distance is %.2g, error of the mean %.2g, of the variance %.2g", worst.distance,
                worst.mean, worst.variance);
}

static double either_sign(double size)
{
    return random_between(0, 1) ? size : -size;
}

/* Against the mean that the model's formula gives, up to the very limits of mildness. */
Test(sampler, draws_in_fp32_keep_the_bounds_too)
{
    errors worst = {0};
    for (int checked = 0; checked < 1500;) {
        const double parents =
            checked % 2 ? (double)random_between(1 << 19, 1 << 20) : (double)random_size(1 << 20);
        const double children = parents + either_sign((double)random_size(1025) - 1);
        const double copies =
            (double)(checked % 5 ? random_size((int64_t)parents) : random_between(1, (int64_t)parents));
        const double x = checked % 3 ? copies / parents : 1 - copies / parents;
        const double reach =
            fmin(0.125, 512 / parents) * (checked % 4 > 0) * (double)random_between(0, 100) / 100;
        const deme_forces forces = {either_sign(reach / 2), either_sign(reach / 8) * (checked % 7 == 0),
                                    (double)random_between(-4, 8) / 8, (double)random_between(0, 4) / 4};
        const fp32_size size = fp32_size_of(parents, children);
        const float start = (float)round(x * parents);
        const float gain = fp32_gain(size, fp32_forces_of(forces), start);
        const fp32_moments fp32 = fp32_moments_of(size, start, true, gain);
        if (!fits_fp32(parents, children, forces.selection, forces.slope, forces.dominance) ||
            fp32.variance < COMMON_VARIANCE) {
            continue;
        }
        law one = law_for(children, after_selection(x, forces, 0));
        one.fp32 = &fp32;
        one.copies = start;
        one.change = fabs(children * one.chance - start);
        find_by_halving(&one);
        check_law(&one, &worst);
        checked++;
    }
    cr_log_info("the worst distance is %.2g, error of the mean %.2g, of the variance %.2g", worst.distance,
                worst.mean, worst.variance);
}

Test(sampler, enumerating_every_word_agrees_where_rounding_matters_most)
{
    errors worst = {0};
    law widest = law_for(2e9, 0.5 + 3e-4 / 2e9);
    find_by_enumerating(&widest);
    check_law(&widest, &worst);
}

Test(sampler, selection_moves_the_mean_as_the_formula_says_however_weak)
{
    for (int trial = 0; trial < 20000; trial++) {
        const long double x = (double)random_between(1, 999999) / 1e6;
        const long double s = either_sign(1 / (double)random_size(1000000));
        const long double h = (double)random_between(0, 8) / 8;
        const long double f = (double)random_between(0, 4) / 4;
        const long double hybrids = s * x * (1 - x);
        const long double exact =
            (x + s * x * x + (f + h - h * f) * hybrids) / (1 + s * x * x + (f + 2 * h - 2 * h * f) * hybrids);
        const double found = after_selection((double)x, (deme_forces){(double)s, 0, (double)h, (double)f}, 0);
        cr_assert(fabsl(found - exact) <= 1e-8 * fabsl(exact - x) + 1e-14, "x = %Lg, s = %Lg", x, s);
    }
}

Test(sampler, certainty_is_certain)
{
    for (int trial = 0; trial < 10000; trial++) {
        const double trials = (double)random_size(INT32_MAX);
        const uint32_t word = trial % 2 ? (uint32_t)random_between(0, UINT32_MAX) : 0;
        cr_assert(binomial_draw(normal_table(), trials, 0, word) == 0 &&
                  binomial_draw(normal_table(), trials, 1 + 0x1p-48, word) == trials);
    }
}

/* A rare draw falls as its word rises, so the first word that passes the test is the one to try. */
Test(sampler, the_quick_test_for_zero_never_passes_another_draw)
{
    for (int trial = 0; trial < 20000; trial++) {
        const double trials = 1 + (double)random_size(INT32_MAX - 1);
        const double chance = 0.99 / (double)random_size(INT64_C(1) << 36) / trials;
        uint32_t first = 0;
        for (uint32_t last = UINT32_MAX; first < last;) {
            const uint32_t middle = first + (last - first) / 2;
            if (binomial_is_surely_zero(trials, chance, middle)) {
                last = middle;
            } else {
                first = middle + 1;
            }
        }
        cr_assert(binomial_is_surely_zero(trials, chance, first) &&
                      binomial_draw(normal_table(), trials, chance, first) == 0,
                  "%.0f trials at %.17g", trials, chance);
    }
}

/* The method is exact, so this guards only against slips in writing it down. */
Test(sampler, poisson_draws_follow_their_law)
{
    static const double MEANS[] = {0.01, 3, 9.99, 10, 37.5, 120, 8e4, 3e9};
    enum {
        DRAWS = 200000
    };
    for (size_t i = 0; i < COUNT_OF(MEANS); i++) {
        const double mean = MEANS[i];
        double sum = 0;
        double squares = 0;
        double at_mode = 0;
        for (uint32_t k = 0; k < DRAWS; k++) {
            const double count = (double)poisson_draw(mean, 1, FOR_COHORT, (uint32_t)i, k);
            sum += count - mean;
            squares += (count - mean) * (count - mean);
            at_mode += count == floor(mean);
        }
        const double expected_at_mode = DRAWS * exp(floor(mean) * log(mean) - mean - lgamma(floor(mean) + 1));
        cr_expect(fabs(sum) < 4.5 * sqrt(DRAWS * mean) &&
                      fabs(squares - DRAWS * mean) < 4.5 * sqrt(DRAWS * (mean + 2 * mean * mean)) &&
                      fabs(at_mode - expected_at_mode) < 4.5 * sqrt(expected_at_mode) + 1,
                  "a mean of %g", mean);
    }
}
