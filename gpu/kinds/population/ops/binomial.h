/*
 * A binomial draw from one random word, in IEEE operations alone, so that it is the same on every device.
 *
 * Below a variance of 7 (a "rare" allele) the distribution function is inverted exactly, term by term. From
 * there on (a "common" one) its quantile is expanded about the normal one, to three Cornish-Fisher terms
 * (Giles, "Approximation of the inverse binomial cumulative distribution function"). The mean is carried in
 * double precision, so that weak selection on two billion chromosomes is not rounded away; the shape needs
 * only single.
 */
#pragma once

#include "protocol/base/portable.h"

#include <math.h>

#define COMMON_VARIANCE 7.0F

enum {
    NORMAL_PIECES = 32 * 4 + 1, /* four for each power of two up to 2^32, and one for that */
    RARE_TERMS = 32,
    RARE_TERMS_PER_TEST = 4,
    MANY_TRIALS = 512 /* with which a rare allele has a chance under 1/64 */
};

/* The normal quantile of a tail probability f * 2^-33, as a cubic in the last 21 bits of the float f. */
typedef struct __attribute__((aligned(16))) {
    float c0;
    float c1;
    float c2;
    float c3;
} normal_piece;

/* NORMAL_PIECES of them, on the host. */
const normal_piece *normal_table(void);

/*
 * An optimisation barrier. Without it, nvcc turns two multiply-adds into four ops on the busier logic pipe.
 */
PORTABLE uint32_t opaque(uint32_t value)
{
#ifdef __CUDA_ARCH__
    asm("" : "+r"(value));
#endif
    return value;
}

PORTABLE uint32_t normal_index(uint32_t word)
{
    return opaque((bits_of_float((float)(word | 1)) >> 21) - 127 * 4);
}

/* `piece` is the table's at `index`, which is the word's normal_index. */
PORTABLE float normal_in_piece(normal_piece piece, uint32_t index, uint32_t word)
{
    const float place = float_of_bits(bits_of_float((float)(word | 1)) - (index << 21)) - 1;
    const float size = fmaf(fmaf(fmaf(piece.c3, place, piece.c2), place, piece.c1), place, piece.c0);
    return float_of_bits(bits_of_float(size) + (word << 31));
}

/* A standard normal. The word's lowest bit is the sign and the rest the tail, so the mean is exactly 0. */
PORTABLE float normal_of(const normal_piece *table, uint32_t word)
{
    const uint32_t index = normal_index(word);
    return normal_in_piece(table[index], index, word);
}

/* `chance` may be a little over 1, which counts as 1. */
PORTABLE float binomial_variance(double trials, double chance)
{
    const double mean = trials * chance;
    return (float)fma(-mean, chance, mean);
}

/* Rounds to the nearest whole number, and adds 16, which keeps a count just below 0 from wrapping. */
PORTABLE uint32_t rounded_plus_16(double count)
{
    return (uint32_t)bits_of_double(count + (0x1.8p52 + 16));
}

/* A draw less its mean is w * odd + skew * even, where w is a standard normal and skew is 1 - 2p. */
typedef struct {
    float odd;
    float even;
} expansion;

PORTABLE expansion expand_quantile(float variance, float skew, float w)
{
    /*
     * 1 / sqrt(variance) is guess * correction, to 3e-5. The hardware's rsqrt would differ between devices.
     */
    const float guess = float_of_bits(0x5F3759DF - (bits_of_float(variance) >> 1));
    const float error = fmaf(-variance * guess, guess, 1);
    const float correction = fmaf(fmaf(0.3760F, error, 0.5011F), error, 1);
    const float inverse = guess * correction;

    const float w2 = w * w;
    const float skew2 = skew * skew;
    const float first = fmaf(w2, 1.0F / 6, -1.0F / 6);
    const float second = fmaf(fmaf(skew2, 0.5F / 72, -1.5F / 72), w2, fmaf(skew2, -3.5F / 72, 1.5F / 72));
    const float third = fmaf(fmaf(w2, 3.0F / 810, 7.0F / 810), w2, -16.0F / 810);
    const expansion terms = {(variance + second) * inverse, fmaf(third, inverse * inverse, first)};
    return terms;
}

PORTABLE int32_t binomial_common(double trials, double chance, float variance, float w)
{
    const float skew = fmaf(-2, (float)chance, 1);
    const expansion terms = expand_quantile(variance, skew, w);

    /* In a float, noise of 50,000 copies would step by 1/256, and be rounded to whole copies unevenly. */
    const uint32_t drawn =
        rounded_plus_16(fma((double)w, (double)terms.odd, trials * chance + skew * terms.even));
    const uint32_t limit = rounded_plus_16(trials);
    const uint32_t capped = drawn < limit ? drawn : limit;
    return (int32_t)((capped > 16 ? capped : 16) - 16);
}

typedef struct {
    float odds;     /* of a success */
    float log_none; /* of the chance of none */
} inversion_terms;

/* `has_many_trials` only saves work; it may be true from MANY_TRIALS on. */
PORTABLE inversion_terms inversion_terms_of(double trials, double chance, bool has_many_trials)
{
    inversion_terms terms;
    const float p = (float)chance > 0 ? (float)chance : 0;
    if (has_many_trials || p < 1.0F / 64) {
        terms.odds = fmaf(p * p, fmaf(fmaf(p, 1.0159F, 1), p, 1), p);
        const float mean = (float)trials * p;
        terms.log_none = fmaf(-mean * p, fmaf(fmaf(p, 0.2531F, 1.0F / 3), p, 0.5F), -mean);
        return terms;
    }
    /* log(1 - p) is -2 atanh(z). */
    const double z = chance / (2 - chance);
    double series = 0;
    UNROLL
    for (int power = 15; power > 0; power -= 2) {
        series = fma(series, z * z, 1.0 / power);
    }
    terms.odds = (float)(chance / (1 - chance));
    terms.log_none = (float)(-2 * trials * z * series);
    return terms;
}

/* exp(x) as scale * (1 + excess), from which 1 - exp(x) follows without cancellation. */
typedef struct {
    float scale;
    float excess;
} split_exponential;

/* For x from -80 to 0. */
PORTABLE split_exponential exponential_of(float x)
{
    const float shifted = fmaf(x, 1.44269504F, 0x1.8p23F);
    const float twos = shifted - 0x1.8p23F;
    const float r = fmaf(twos, 1.90465430e-9F, fmaf(twos, -0.693147182F, x));
    const float series =
        fmaf(fmaf(fmaf(fmaf(1.39336e-3F, r, 8.36315e-3F), r, 4.166646e-2F), r, 0.16666577F), r, 0.5F);
    const split_exponential result = {float_of_bits((bits_of_float(shifted) << 23) + 0x3F800000),
                                      fmaf(r * r, series, r)};
    return result;
}

/* A search for the count at which the distribution function passes a random word. */
typedef struct {
    float odds;
    float growth;
    float any;    /* the chance of any success */
    float mass;   /* that of the latest term */
    float margin; /* negative while the draw is larger */
    uint32_t count;
} inversion;

/* Past a chance of a half, it is the failures that are counted. */
PORTABLE bool counts_failures(double chance)
{
    return chance > 0.5;
}

/* The word is compared with upper tails, since a float holds a tiny chance of any success precisely. */
PORTABLE inversion inversion_start(double trials, double chance, uint32_t word, bool has_many_trials)
{
    const inversion_terms terms =
        inversion_terms_of(trials, counts_failures(chance) ? 1 - chance : chance, has_many_trials);
    const split_exponential none = exponential_of(terms.log_none);
    const float any = fmaf(-none.scale, none.excess, 1 - none.scale);
    const inversion search = {terms.odds,
                              fmaf((float)trials, terms.odds, terms.odds),
                              any,
                              fmaf(none.scale, none.excess, none.scale),
                              fmaf((float)word, 0x1p-32F, 0x1p-33F) - any,
                              0};
    return search;
}

/* RARE_TERMS_PER_TEST of them. The first of all is 1. */
PORTABLE inversion inversion_add_terms(inversion search, int first_term)
{
    UNROLL
    for (int offset = 0; offset < RARE_TERMS_PER_TEST; offset++) {
        search.count += bits_of_float(search.margin) >> 31;
        search.mass *= fmaf(search.growth, 1.0F / (float)(first_term + offset), -search.odds);
        search.margin += search.mass;
    }
    return search;
}

PORTABLE bool inversion_goes_on(inversion search)
{
    return search.margin < 0 && search.mass > search.any * 0x1p-26F;
}

PORTABLE int32_t inversion_result(double trials, double chance, uint32_t count)
{
    const uint32_t limit = rounded_plus_16(trials) - 16;
    count = count < limit ? count : limit;
    return (int32_t)(counts_failures(chance) ? limit - count : count);
}

PORTABLE int32_t binomial_rare(double trials, double chance, uint32_t word)
{
    inversion search = inversion_start(trials, chance, word, false);
    UNROLL
    for (int term = 1; term <= RARE_TERMS; term += RARE_TERMS_PER_TEST) {
        search = inversion_add_terms(search, term);
        if (!inversion_goes_on(search)) {
            break;
        }
    }
    return inversion_result(trials, chance, search.count);
}

/* Any success is less likely than the mean says, so a word from this one up draws 0. */
PORTABLE float binomial_zero_bound(double trials, double chance)
{
    return (float)(trials * chance) * (1.001F * 0x1p32F);
}

/* A quick test, which finds nearly all draws of 0 where the mean is small. */
PORTABLE bool binomial_is_surely_zero(double trials, double chance, uint32_t word)
{
    return (float)word >= binomial_zero_bound(trials, chance);
}

PORTABLE int32_t binomial_draw(const normal_piece *table, double trials, double chance, uint32_t word)
{
    const float variance = binomial_variance(trials, chance);
    return variance >= COMMON_VARIANCE ? binomial_common(trials, chance, variance, normal_of(table, word))
                                       : binomial_rare(trials, chance, word);
}
