/*
 * Each stage of a generation is a loop without branches over a tile of lanes, which the compiler vectorises.
 * Every lane takes the common draw. The rare ones, about a fifth, are then packed together and drawn again.
 *
 * Invariant: a lost or fixed mutation stays so, and may therefore ride along until its random block ends.
 */
#include "gpu/kinds/population/cpu/lanes.h"

#include "gpu/device/philox_columns.h"

enum {
    TILE_LANES = PHILOX_COLUMN_BLOCKS /* whose working arrays stay in the first cache */
};

typedef struct {
    lane_set *lanes;
    int first;
    int count; /* a multiple of VECTOR_LANES */
} tile;

/* NOLINTBEGIN(clang-analyzer-core.*): it does not see that each loop fills what the next one reads */

/* Tells the compiler that no loop has a remainder. */
PORTABLE int whole_vectors(int count)
{
    return (count + VECTOR_LANES - 1) / VECTOR_LANES * VECTOR_LANES;
}

/* Fills the last vector with mutations that are lost. */
PORTABLE int pad_lanes(lane_set *lanes, const span *plan)
{
    const int padded = whole_vectors(lanes->count);
    for (int i = lanes->count; i < padded; i++) {
        lanes->index[i] = 0;
        lanes->birth[i] = 0;
        lanes->selection[i] = 0;
        lanes->dominance_piece[i] = 0;
        for (int slot = 0; slot < plan->width; slot++) {
            lanes->copies[slot][i] = 0;
        }
    }
    return padded;
}

/* As fate_of does. Returns how many segregate. */
PORTABLE int find_fates(tile part, const span *plan, uint32_t time)
{
    const int count = whole_vectors(part.count);
    int32_t present[TILE_LANES];
    int32_t lacking[TILE_LANES];
    for (int slot = 0; slot < plan->width; slot++) {
        const int32_t *const copies = part.lanes->copies[slot] + part.first;
        const double per_parent = sizes_at(plan, time)[slot].per_parent;
        const int32_t parents = per_parent > 0 ? (int32_t)(1 / per_parent + 0.5) : 0;
#pragma omp simd
        for (int i = 0; i < count; i++) {
            present[i] = (slot > 0 ? present[i] : 0) | copies[i];
            lacking[i] = (slot > 0 ? lacking[i] : 0) | (copies[i] < parents);
        }
    }
    int32_t *const fates = part.lanes->fates + part.first;
    int segregating = 0;
#pragma omp simd reduction(+ : segregating)
    for (int i = 0; i < count; i++) {
        const int32_t if_present = lacking[i] != 0 ? SEGREGATING : FIXED;
        fates[i] = present[i] != 0 ? if_present : LOST;
        segregating += fates[i] == SEGREGATING;
    }
    return segregating;
}

/* As drift_block does. */
PORTABLE void draw_words(tile part, const span *plan, int64_t first_time, uint32_t (*words)[TILE_LANES])
{
    const int count = whole_vectors(part.count);
    const uint32_t *const indices = part.lanes->index + part.first;
    const uint32_t *const births = part.lanes->birth + part.first;
    const int shift = lowest_bit(generations_per_block(plan->width));
    for (int slot = 0; slot < plan->width; slot += 4) {
        const uint32_t tag = random_tag(drift_purpose(plan->width), slot);
#pragma omp simd
        for (int i = 0; i < count; i++) {
            words[slot][i] = indices[i];
            words[slot + 1][i] = births[i];
            words[slot + 2][i] = ((uint32_t)first_time - births[i]) >> shift;
            words[slot + 3][i] = tag;
        }
        philox_of_columns(words + slot, count, &plan->keys, POPULATION_ROUNDS);
    }
}

/* Turns frequencies into chances. */
PORTABLE void select_in(tile part, const span *plan, uint32_t row, int slot, double *chances)
{
    const int count = whole_vectors(part.count);
    const deme_forces shared = plan->forces[row * plan->force_stride + (uint32_t)slot];
    const double *const own = part.lanes->selection + part.first;
    double dominances[TILE_LANES];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        dominances[i] = shared.dominance;
    }
    for (int i = 0; plan->dominance.columns[slot] >= 0 && i < count; i++) {
        const int piece = part.lanes->dominance_piece[part.first + i];
        dominances[i] = own_dominance(&plan->dominance, slot, piece, own[i], shared.dominance);
    }
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const deme_forces forces = {shared.selection, shared.slope, dominances[i], shared.inbreeding};
        chances[i] = after_selection(chances[i], forces, own[i]);
    }
}

/* --- Rare draws --- */

typedef struct {
    int count;
    int lanes[TILE_LANES];
    double chances[TILE_LANES];
    uint32_t words[TILE_LANES];
} rare_draws;

/* All but the chances. The last vector is filled with copies of the first draw. */
PORTABLE void list_rare(rare_draws *rare, const int32_t *is_rare, const uint32_t *words, int count)
{
    int listed = 0;
#pragma GCC unroll 8
    for (int i = 0; i < whole_vectors(count); i++) {
        rare->lanes[listed] = i;
        listed += is_rare[i];
    }
    rare->count = whole_vectors(listed);
    for (int k = listed; k < rare->count; k++) {
        rare->lanes[k] = rare->lanes[0];
    }
    for (int k = 0; k < rare->count; k++) {
        rare->words[k] = words[rare->lanes[k]];
    }
}

/* A vector of `inversion`s. */
typedef struct {
    float odds[VECTOR_LANES];
    float growth[VECTOR_LANES];
    float any[VECTOR_LANES];
    float mass[VECTOR_LANES];
    float margin[VECTOR_LANES];
    uint32_t count[VECTOR_LANES];
} inversions;

/* One that stops is left with no mass and no margin, so that later terms change nothing. */
PORTABLE bool add_terms(inversions *all, int first_term)
{
    int32_t any_goes_on = 0;
#pragma omp simd reduction(| : any_goes_on)
    for (int i = 0; i < VECTOR_LANES; i++) {
        const inversion before = {all->odds[i], all->growth[i], all->any[i],
                                  all->mass[i], all->margin[i], all->count[i]};
        const inversion after = inversion_add_terms(before, first_term);
        const bool goes_on = inversion_goes_on(after);
        all->mass[i] = goes_on ? after.mass : 0;
        all->margin[i] = goes_on ? after.margin : 0;
        all->count[i] = after.count;
        any_goes_on |= goes_on;
    }
    return any_goes_on != 0;
}

/* As binomial_rare does. */
PORTABLE void draw_rare(const rare_draws *rare, double trials, int32_t *copies)
{
    for (int first = 0; first < rare->count; first += VECTOR_LANES) {
        const double *const chances = rare->chances + first;
        inversions all;
#pragma omp simd
        for (int i = 0; i < VECTOR_LANES; i++) {
            const inversion one = inversion_start(trials, chances[i], rare->words[first + i]);
            all.odds[i] = one.odds;
            all.growth[i] = one.growth;
            all.any[i] = one.any;
            all.mass[i] = one.mass;
            all.margin[i] = one.margin;
            all.count[i] = 0;
        }
        for (int term = 1; term <= RARE_TERMS && add_terms(&all, term);) {
            term += RARE_TERMS_PER_TEST;
        }
        int32_t drawn[VECTOR_LANES];
#pragma omp simd
        for (int i = 0; i < VECTOR_LANES; i++) {
            drawn[i] = inversion_result(trials, chances[i], all.count[i]);
        }
        for (int i = 0; i < VECTOR_LANES; i++) {
            copies[rare->lanes[first + i]] = drawn[i];
        }
    }
}

/* --- A generation --- */

PORTABLE void draw_common_in_fp32(tile part, const span *plan, bool selects, uint32_t row,
                                  const uint32_t *words, int32_t *is_rare)
{
    const int count = whole_vectors(part.count);
    int32_t *const copies = part.lanes->copies[0] + part.first;
    const normal_piece *const normals = plan->normals;
    const fp32_size size = plan->fp32_sizes[row * plan->size_stride];
    const fp32_forces forces = plan->fp32_force_rows[row * plan->force_stride];
    const float children = plan->fp32_sizes[(row + 1) * plan->size_stride].parents;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float before = (float)copies[i];
        const fp32_moments draw =
            fp32_moments_of(size, before, selects, selects ? fp32_gain(size, forces, before) : 0);
        const float drawn = fp32_draw(normals, draw, before, words[i]);
        const bool is_common = draw.variance >= COMMON_VARIANCE;
        is_rare[i] = !is_common & (copies[i] != 0);
        copies[i] = is_common ? fp32_clamp(drawn, children) : copies[i];
    }
}

PORTABLE void step_in_fp32(tile part, const span *plan, uint32_t row, const uint32_t *words)
{
    int32_t is_rare[TILE_LANES];
    if (plan->selects) {
        draw_common_in_fp32(part, plan, true, row, words, is_rare);
    } else {
        draw_common_in_fp32(part, plan, false, row, words, is_rare);
    }
    rare_draws rare;
    list_rare(&rare, is_rare, words, part.count);
    int32_t *const copies = part.lanes->copies[0] + part.first;
    const deme_size size = plan->sizes[row * plan->size_stride];
    for (int k = 0; k < rare.count; k++) {
        rare.chances[k] = copies[rare.lanes[k]] * size.per_parent;
    }
    if (plan->selects) {
        /* With no DFE, any lanes stand for the rare ones. */
        select_in((tile){part.lanes, part.first, rare.count}, plan, row, 0, rare.chances);
    }
    draw_rare(&rare, size.chromosomes, copies);
}

PORTABLE void drift(tile part, const span *plan, double trials, const double *chances, const uint32_t *words,
                    int32_t *copies)
{
    const int count = whole_vectors(part.count);
    const normal_piece *const normals = plan->normals;
    int32_t is_rare[TILE_LANES];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float variance = binomial_variance(trials, chances[i]);
        const int32_t drawn = binomial_common(normals, trials, chances[i], variance, words[i]);
        const bool is_common = variance >= COMMON_VARIANCE;
        is_rare[i] = !is_common & ((float)chances[i] > 0);
        copies[i] = is_common ? drawn : 0;
    }
    rare_draws rare;
    list_rare(&rare, is_rare, words, count);
    for (int k = 0; k < rare.count; k++) {
        rare.chances[k] = chances[rare.lanes[k]];
    }
    draw_rare(&rare, trials, copies);
}

PORTABLE void migrate(const span *plan, int slot, int count, double (*parents)[TILE_LANES],
                      double *frequencies)
{
    memset(frequencies, 0, (size_t)count * sizeof *frequencies);
    for (int from = 0; from < plan->width; from++) {
        const double share = plan->shares[slot][from];
        if (share == 0) {
            continue;
        }
#pragma omp simd
        for (int i = 0; i < count; i++) {
            frequencies[i] = fma(share, parents[from][i], frequencies[i]);
        }
    }
}

/* `words` has a row for each slot. */
PORTABLE void step_in_fp64(tile part, const span *plan, uint32_t row, uint32_t (*words)[TILE_LANES])
{
    const int count = whole_vectors(part.count);
    const deme_size *const sizes = plan->sizes + row * plan->size_stride;
    double parents[MAX_LIVING][TILE_LANES];
    for (int slot = 0; slot < plan->width; slot++) {
        const int32_t *const copies = part.lanes->copies[slot] + part.first;
        const double per_parent = sizes[slot].per_parent;
#pragma omp simd
        for (int i = 0; i < count; i++) {
            parents[slot][i] = copies[i] * per_parent;
        }
    }
    for (int slot = 0; slot < plan->width; slot++) {
        double mixed[TILE_LANES];
        double *chances = parents[slot];
        if (plan->width > 1 && plan->mixes) {
            migrate(plan, slot, count, parents, mixed);
            chances = mixed;
        }
        if (plan->selects) {
            select_in(part, plan, row, slot, chances);
        }
        drift(part, plan, sizes[slot].chromosomes, chances, words[slot],
              part.lanes->copies[slot] + part.first);
    }
}

VECTORISED_WITH_FMA uint64_t lanes_advance(lane_set *lanes, const span *plan, int64_t first_time)
{
    const int count = pad_lanes(lanes, plan);
    const int64_t end = lesser(first_time + generations_per_block(plan->width), plan->end);
    uint64_t steps = 0;
    for (int first = 0; first < count; first += TILE_LANES) {
        const tile part = {lanes, first, (int)lesser(TILE_LANES, count - first)};
        uint32_t words[MAX_LIVING][TILE_LANES];
        draw_words(part, plan, first_time, words);
        for (int64_t time = greater(first_time, plan->start); time < end; time++) {
            const uint32_t row = (uint32_t)time - plan->start;
            steps += (uint64_t)find_fates(part, plan, (uint32_t)time);
            if (plan->uses_fp32) {
                step_in_fp32(part, plan, row, words[time - first_time]);
            } else {
                step_in_fp64(part, plan, row, words + (time - first_time) * plan->width);
            }
        }
    }
    return steps;
}

VECTORISED_WITH_FMA void lanes_find_fates(lane_set *lanes, const span *plan, uint32_t time)
{
    const int count = pad_lanes(lanes, plan);
    for (int first = 0; first < count; first += TILE_LANES) {
        find_fates((tile){lanes, first, (int)lesser(TILE_LANES, count - first)}, plan, time);
    }
}

/* NOLINTEND(clang-analyzer-core.*) */
