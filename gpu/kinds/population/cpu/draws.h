/*
 * The draws of ops/binomial.h for a tile of lanes, in loops that the compiler vectorises. Every lane takes
 * the common draw. The rare ones, about a fifth, are then packed together and drawn again.
 *
 * A draw is a long chain of dependent operations, so it is cut into short loops, whose iterations overlap.
 */
#pragma once

#include "gpu/kinds/population/cpu/flagged.h"
#include "gpu/kinds/population/cpu/normal_columns.h"

enum {
    VECTOR_LANES = 16,                 /* a multiple of every processor's */
    TILE_LANES = PHILOX_COLUMN_BLOCKS, /* whose working arrays stay in the first cache */
    VECTORISED_TERMS = 12              /* of a rare draw; under one in a hundred needs more */
};

/* NOLINTBEGIN(clang-analyzer-core.*): it does not see that each loop fills what the next one reads */

/* Tells the compiler that no loop has a remainder. */
PORTABLE int whole_vectors(int count)
{
    return (count + VECTOR_LANES - 1) / VECTOR_LANES * VECTOR_LANES;
}

PORTABLE void find_normals(const normal_piece *table, const uint32_t *words, int count, float *normals)
{
    const int lanes = whole_vectors(count);
    if (lanes <= 0) {
        return;
    }
    uint32_t indices[TILE_LANES];
#pragma omp simd
    for (int i = 0; i < lanes; i++) {
        indices[i] = normal_index(words[i]);
    }
    float columns[4][TILE_LANES];
    normal_columns_gather(table, indices, lanes, columns);
#pragma omp simd
    for (int i = 0; i < lanes; i++) {
        const normal_piece piece = {columns[0][i], columns[1][i], columns[2][i], columns[3][i]};
        normals[i] = normal_in_piece(piece, indices[i], words[i]);
    }
}

typedef struct {
    int count;
    uint16_t lanes[TILE_LANES];
    double chances[TILE_LANES];
    uint32_t words[TILE_LANES];
} rare_draws;

/* Sets `count` and `lanes`. The last vector is filled with copies of the first draw. */
PORTABLE void list_rare(rare_draws *rare, const int16_t *is_rare, int count)
{
    uint8_t flags[TILE_LANES];
#pragma omp simd
    for (int i = 0; i < whole_vectors(count); i++) {
        flags[i] = (uint8_t)is_rare[i];
    }
    const int listed = list_flagged(flags, whole_vectors(count), rare->lanes);
    rare->count = whole_vectors(listed);
    for (int k = listed; k < rare->count; k++) {
        rare->lanes[k] = rare->lanes[0];
    }
}

/* A tile of `inversion`s, before their first terms. */
typedef struct {
    float odds[TILE_LANES];
    float growth[TILE_LANES];
    float any[TILE_LANES];
    float mass[TILE_LANES];
    float margin[TILE_LANES];
} inversions;

PORTABLE void start_inversions(inversions *all, const rare_draws *rare, double trials, bool has_many_trials)
{
#pragma omp simd
    for (int k = 0; k < whole_vectors(rare->count); k++) {
        const inversion one = inversion_start(trials, rare->chances[k], rare->words[k], has_many_trials);
        all->odds[k] = one.odds;
        all->growth[k] = one.growth;
        all->any[k] = one.any;
        all->mass[k] = one.mass;
        all->margin[k] = one.margin;
    }
}

/* -1 if it needs more terms. A search that stops has no mass or margin left, so later terms change nothing.
 */
PORTABLE int32_t count_by_first_terms(inversion search)
{
    UNROLL
    for (int term = 1; term <= VECTORISED_TERMS; term += RARE_TERMS_PER_TEST) {
        search = inversion_add_terms(search, term);
        const bool goes_on = inversion_goes_on(search);
        search.mass = goes_on ? search.mass : 0;
        search.margin = goes_on ? search.margin : 0;
    }
    return search.margin < 0 ? -1 : (int32_t)search.count;
}

/* As binomial_rare does. */
PORTABLE void draw_rare(const rare_draws *rare, double trials, int32_t *copies)
{
    inversions all;
    if (trials >= MANY_TRIALS) {
        start_inversions(&all, rare, trials, true);
    } else {
        start_inversions(&all, rare, trials, false);
    }
    int32_t drawn[TILE_LANES];
#pragma omp simd
    for (int k = 0; k < whole_vectors(rare->count); k++) {
        const int32_t count = count_by_first_terms(
            (inversion){all.odds[k], all.growth[k], all.any[k], all.mass[k], all.margin[k], 0});
        drawn[k] = count < 0 ? count : inversion_result(trials, rare->chances[k], (uint32_t)count);
    }
    for (int k = 0; k < rare->count; k++) {
        copies[rare->lanes[k]] =
            drawn[k] >= 0 ? drawn[k] : binomial_rare(trials, rare->chances[k], rare->words[k]);
    }
}

/* As binomial_draw does. */
PORTABLE void draw_binomials(const normal_piece *table, double trials, const double *chances,
                             const uint32_t *words, int count, int32_t *copies)
{
    float normals[TILE_LANES];
    find_normals(table, words, count, normals);
    int16_t is_rare[TILE_LANES];
#pragma omp simd
    for (int i = 0; i < whole_vectors(count); i++) {
        const float variance = binomial_variance(trials, chances[i]);
        const int32_t drawn = binomial_common(trials, chances[i], variance, normals[i]);
        const bool is_common = variance >= COMMON_VARIANCE;
        is_rare[i] = (int16_t)(!is_common & !binomial_is_surely_zero(trials, chances[i], words[i]));
        copies[i] = is_common ? drawn : 0;
    }
    rare_draws rare;
    list_rare(&rare, is_rare, count);
    for (int k = 0; k < rare.count; k++) {
        rare.chances[k] = chances[rare.lanes[k]];
        rare.words[k] = words[rare.lanes[k]];
    }
    draw_rare(&rare, trials, copies);
}

/* NOLINTEND(clang-analyzer-core.*) */
