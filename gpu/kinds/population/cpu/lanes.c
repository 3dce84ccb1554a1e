/*
 * Each stage of a generation is a loop without branches over a tile of lanes, which the compiler vectorises.
 *
 * Invariant: a lost or fixed mutation stays so, and may therefore ride along until its random block ends.
 */
#include "gpu/kinds/population/cpu/lanes.h"

typedef struct {
    lane_set *lanes;
    int first;
    int count; /* a multiple of VECTOR_LANES */
} tile;

/* NOLINTBEGIN(clang-analyzer-core.*): it does not see that each loop fills what the next one reads */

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
    if (plan->has_steady_weak_forces) {
        const weak_forces forces = plan->steady_forces[slot];
#pragma omp simd
        for (int i = 0; i < count; i++) {
            chances[i] = after_weak_selection(chances[i], forces);
        }
        return;
    }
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

/* --- A generation --- */

/* Leaves the rare ones as they are. Returns how many segregated before. */
PORTABLE int draw_common_in_fp32(tile part, const span *plan, bool selects, uint32_t row,
                                 const float *normals, int16_t *is_rare)
{
    const int count = whole_vectors(part.count);
    int32_t *const copies = part.lanes->copies[0] + part.first;
    const fp32_size size = plan->fp32_sizes[row * plan->size_stride];
    const fp32_forces forces = plan->fp32_force_rows[row * plan->force_stride];
    const float children = plan->fp32_sizes[(row + 1) * plan->size_stride].parents;
    int segregating = 0;
#pragma omp simd reduction(+ : segregating)
    for (int i = 0; i < count; i++) {
        const float before = (float)copies[i];
        const fp32_moments draw =
            fp32_moments_of(size, before, selects, selects ? fp32_gain(size, forces, before) : 0);
        const float drawn = fp32_draw(draw, before, normals[i]);
        const bool is_common = draw.variance >= COMMON_VARIANCE;
        is_rare[i] = (int16_t)(!is_common & (copies[i] != 0));
        segregating += (copies[i] != 0) & (before < size.parents);
        copies[i] = is_common ? fp32_clamp(drawn, children) : copies[i];
    }
    return segregating;
}

/* This and step_in_fp64 return how many segregated before. */
PORTABLE int step_in_fp32(tile part, const span *plan, uint32_t row, const uint32_t *words)
{
    float normals[TILE_LANES];
    find_normals(plan->normals, words, part.count, normals);
    int16_t is_rare[TILE_LANES];
    const int segregating = plan->selects ? draw_common_in_fp32(part, plan, true, row, normals, is_rare)
                                          : draw_common_in_fp32(part, plan, false, row, normals, is_rare);
    rare_draws rare;
    list_rare(&rare, is_rare, part.count);
    int32_t *const copies = part.lanes->copies[0] + part.first;
    const deme_size size = plan->sizes[row * plan->size_stride];
    for (int k = 0; k < rare.count; k++) {
        rare.chances[k] = copies[rare.lanes[k]] * size.per_parent;
        rare.words[k] = words[rare.lanes[k]];
    }
    if (plan->selects) {
        /* With no DFE, any lanes stand for the rare ones. */
        select_in((tile){part.lanes, part.first, rare.count}, plan, row, 0, rare.chances);
    }
    draw_rare(&rare, size.chromosomes, copies);
    return segregating;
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
PORTABLE int step_in_fp64(tile part, const span *plan, uint32_t row, uint32_t (*words)[TILE_LANES])
{
    const int segregating = find_fates(part, plan, plan->start + row);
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
        draw_binomials(plan->normals, sizes[slot].chromosomes, chances, words[slot], count,
                       part.lanes->copies[slot] + part.first);
    }
    return segregating;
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
            uint32_t(*const own_words)[TILE_LANES] = words + (time - first_time) * plan->width;
            steps += (uint64_t)(plan->uses_fp32 ? step_in_fp32(part, plan, row, *own_words)
                                                : step_in_fp64(part, plan, row, own_words));
        }
    }
    return steps;
}

VECTORISED_WITH_FMA int lanes_list_ended(lane_set *lanes, const span *plan, uint32_t time, uint16_t *ended)
{
    const int count = pad_lanes(lanes, plan);
    for (int first = 0; first < count; first += TILE_LANES) {
        find_fates((tile){lanes, first, (int)lesser(TILE_LANES, count - first)}, plan, time);
    }
    uint8_t has_ended[MAX_LANES];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        has_ended[i] = (lanes->fates[i] != SEGREGATING) & (i < lanes->count);
    }
    return list_flagged(has_ended, count, ended);
}

/* NOLINTEND(clang-analyzer-core.*) */
