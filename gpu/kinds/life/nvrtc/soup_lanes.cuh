/*
 * A small soup of a Life-like rule, held in the registers of some lanes of a warp.
 *
 * A lane has ROWS whole rows of WORDS words. Lanes pass the sums of their first and last rows up and down by
 * shuffles, so there is no halo, no barrier and no memory in a generation.
 *
 * A WHOLE soup is a torus that fills every bit of the warp, and wraps for free. Any other ends somewhere in
 * its last word, and where its rows do not divide evenly, its first lanes are one short.
 *
 * Invariant: in a soup's lanes, a bit that is no cell is 0.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/rules.cuh"
#include "gpu/kinds/life/ops/batch.h"

template <int ROWS, int WORDS> struct lane_words {
    life_word word[ROWS][WORDS];

    __device__ uint32_t population() const
    {
        uint32_t alive = 0;
#pragma unroll
        for (int i = 0; i < ROWS * WORDS; i++) {
            alive += count_live(word[i / WORDS][i % WORDS]);
        }
        return alive;
    }

    __device__ bool differs_from(const lane_words &other) const
    {
        life_word differing = 0;
#pragma unroll
        for (int i = 0; i < ROWS * WORDS; i++) {
            differing |= word[i / WORDS][i % WORDS] ^ other.word[i / WORDS][i % WORDS];
        }
        return differing != 0;
    }
};

template <int WORDS> struct row_sums {
    life_row_sum of_word[WORDS];
};

/* Where a lane's rows lie in its soup. Edges are handled by multiplying, which spares the logic pipe. */
template <int ROWS, int WORDS, bool WHOLE> struct lane_place {
    using cells = lane_words<ROWS, WORDS>;

    int lanes; /* of the soup */
    int rank;  /* among them */
    int top;
    bool is_short;
    int lane_above;
    int lane_below;
    life_word has_above; /* these three are 1, or 0 at a dead edge */
    life_word has_below;
    life_word joins;
    int last_bit;         /* of the last word */
    life_word to_top_bit; /* the factor that moves it there */
    life_word within;     /* the last word's cells */

    __device__ explicit lane_place(const life_batch &batch)
    {
        const int lane = team_rank();
        const int height = WHOLE ? ROWS * WARP_LANES : (int)batch.shape.height;
        lanes = (height + ROWS - 1) / ROWS;
        rank = WHOLE ? lane : lane % lanes;
        const int short_lanes = lanes * ROWS - height;
        top = rank * ROWS - (WHOLE ? 0 : min(rank, short_lanes));
        is_short = !WHOLE && rank < short_lanes;
        lane_above = rank > 0 ? lane - 1 : lane + lanes - 1;
        lane_below = rank + 1 < lanes ? lane + 1 : lane - rank;
        joins = WHOLE || batch.torus;
        has_above = factor_of(joins || rank > 0);
        has_below = factor_of(joins || rank + 1 < lanes);
        last_bit = WHOLE ? 31 : (int)(batch.shape.width - 1) % 32;
        to_top_bit = factor_of(1U << (31 - last_bit));
        within = (life_word)low_bits(last_bit + 1);
        joins = factor_of(joins);
    }

    static __device__ life_word factor_of(life_word value)
    {
        return WHOLE ? value : opaque(value);
    }

    __device__ void load(cells &own, const uint64_t *grid) const
    {
        pair_words(own, (const life_word *)grid, [](life_word &word, life_word stored) { word = stored; });
    }

    __device__ void store(const cells &own, uint64_t *grid) const
    {
        pair_words(own, (life_word *)grid, [](life_word word, life_word &stored) { stored = word; });
    }

    template <typename Rule>
    __device__ __forceinline__ void step(cells &own, const life_compiled_rule &tables) const
    {
        life_word last_row[WORDS];
#pragma unroll
        for (int k = 0; k < WORDS; k++) {
            last_row[k] = is_short ? own.word[ROWS > 1 ? ROWS - 2 : 0][k] : own.word[ROWS - 1][k];
        }
        const row_sums<WORDS> last_sums = sum_row(last_row);
        row_sums<WORDS> middle = ROWS > 1 ? sum_row(own.word[0]) : last_sums;
        row_sums<WORDS> above = sums_from_lane(last_sums, lane_above, has_above);
        const row_sums<WORDS> beyond = sums_from_lane(middle, lane_below, has_below);
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            row_sums<WORDS> below = row + 2 < ROWS ? sum_row(own.word[(row + 1) % ROWS]) : beyond;
#pragma unroll
            for (int k = 0; k < WORDS; k++) {
                if (row + 2 == ROWS && !is_short) {
                    below.of_word[k] = last_sums.of_word[k];
                }
                const life_word next =
                    Rule::next_alive(tables, {{}, above.of_word[k]},
                                     {{0, own.word[row][k], 0}, middle.of_word[k]}, {{}, below.of_word[k]});
                const life_word columns = k + 1 < WORDS ? ~0U : within;
                own.word[row][k] = next & (row + 1 == ROWS && is_short ? 0 : columns);
            }
            above = middle;
            middle = below;
        }
    }

  private:
    template <typename Cells, typename Word, typename Visit>
    __device__ void pair_words(Cells &own, Word *grid, Visit visit) const
    {
        constexpr int PITCH = (WORDS + 1) / 2 * 2;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
#pragma unroll
            for (int k = 0; k < WORDS; k++) {
                if (row + 1 < ROWS || !is_short) {
                    visit(own.word[row][k], grid[(top + row) * PITCH + k]);
                }
            }
        }
    }

    __device__ row_sums<WORDS> sum_row(const life_word (&row)[WORDS]) const
    {
        const life_word last_cells = row[WORDS - 1] * to_top_bit;
        row_sums<WORDS> sums;
#pragma unroll
        for (int k = 0; k < WORDS; k++) {
            const life_word before = k > 0 ? row[(k + WORDS - 1) % WORDS] : last_cells * joins;
            const life_word east = k + 1 < WORDS
                                       ? __funnelshift_r(row[k], row[(k + 1) % WORDS], 1)
                                       : __funnelshift_rc(last_cells, row[0] * joins, 32 - last_bit);
            sums.of_word[k] = life_sum_row(__funnelshift_l(before, row[k], 1), row[k], east);
        }
        return sums;
    }

    static __device__ row_sums<WORDS> sums_from_lane(const row_sums<WORDS> &own, int lane, life_word factor)
    {
        row_sums<WORDS> sums;
#pragma unroll
        for (int k = 0; k < WORDS; k++) {
            sums.of_word[k] = {__shfl_sync(ALL_LANES, own.of_word[k].ones, lane) * factor,
                               __shfl_sync(ALL_LANES, own.of_word[k].twos, lane) * factor};
        }
        return sums;
    }
};
