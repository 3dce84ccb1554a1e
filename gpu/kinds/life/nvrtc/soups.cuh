/*
 * Small soups of a Life-like rule: a warp holds a whole soup in its registers, for as long as it lives.
 *
 * A lane has SIDE rows of SIDE words, so a soup has up to 32 * SIDE cells a side. Lanes pass the sums of
 * their first and last rows up and down by shuffles. There is no halo, no barrier and no memory in a
 * generation, and a warp whose soup ends takes the next without waiting for any other.
 *
 * A torus that is WHOLE, with just 32 * SIDE cells a side, wraps for free. Other soups mask their edges.
 * Where the rows do not divide evenly, the first lanes are one short.
 *
 * Invariant: a bit that is no cell of the soup is 0.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/gates.cuh"
#include "gpu/kinds/life/ops/slot.h"

template <int SIDE> struct lane_square {
    life_word word[SIDE][SIDE];
};

template <int SIDE> struct row_sums {
    life_row_sum of_word[SIDE];
};

/* Where a lane's square lies in the soup. */
template <int SIDE, bool WHOLE> struct lane_place {
    int top;
    int rows;
    int lane_above;
    int lane_below;
    life_word above_mask; /* 0 at a dead edge */
    life_word below_mask;
    life_word within[SIDE]; /* the columns of the soup */
    life_word last[SIDE];   /* its last column, on a torus */

    __device__ explicit lane_place(const life_batch &batch)
    {
        const int lane = team_rank();
        const int width = WHOLE ? SIDE * WARP_LANES : (int)batch.shape.width;
        const int height = WHOLE ? SIDE * WARP_LANES : (int)batch.shape.height;
        const int lanes = (height + SIDE - 1) / SIDE;
        const int short_lanes = lanes * SIDE - height;
        top = lane * SIDE - (WHOLE ? 0 : min(lane, short_lanes));
        rows = WHOLE ? SIDE : lane < lanes ? SIDE - (lane < short_lanes) : 0;
        lane_above = lane > 0 ? lane - 1 : lanes - 1;
        lane_below = lane + 1 < lanes ? lane + 1 : 0;
        above_mask = WHOLE || batch.torus || lane > 0 ? ~0U : 0;
        below_mask = WHOLE || batch.torus || lane + 1 < lanes ? ~0U : 0;
#pragma unroll
        for (int k = 0; k < SIDE; k++) {
            within[k] = rows > 0 ? low_bits(width - 32 * k) : 0;
            last[k] = batch.torus ? within[k] & ~low_bits(width - 1 - 32 * k) : 0;
        }
    }

    __device__ bool is_short() const
    {
        return !WHOLE && SIDE > 1 && rows < SIDE;
    }

    /* Calls visit(the word in `square`, the word in `grid`) for each of this lane's. */
    template <typename Visit>
    __device__ void pair_words(lane_square<SIDE> &square, const life_batch &batch, uint64_t *grid,
                               Visit visit) const
    {
        const int pitch = WHOLE ? (SIDE + 1) / 2 * 2 : 2 * (int)batch.shape.pitch;
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
#pragma unroll
            for (int k = 0; k < SIDE; k++) {
                if (row < rows && k < pitch) {
                    visit(square.word[row][k], ((life_word *)grid)[(top + row) * pitch + k]);
                }
            }
        }
    }

    __device__ row_sums<SIDE> sum_row(const life_word (&row)[SIDE]) const
    {
        life_word before = row[SIDE - 1]; /* its top bit is the cell to the left of the first */
        life_word first = 0;              /* all ones if the first cell is alive */
        if (!WHOLE) {
            life_word last_cell = 0;
#pragma unroll
            for (int k = 0; k < SIDE; k++) {
                last_cell |= row[k] & last[k];
            }
            before = 0U - last_cell;
            first = 0U - (row[0] & 1);
        }
        row_sums<SIDE> sums;
#pragma unroll
        for (int k = 0; k < SIDE; k++) {
            const life_word after = k + 1 < SIDE ? row[(k + 1) % SIDE] : WHOLE ? row[0] : 0;
            const life_word west = __funnelshift_l(k > 0 ? row[(k + SIDE - 1) % SIDE] : before, row[k], 1);
            const life_word east = __funnelshift_r(row[k], after, 1) | (first & last[k]);
            sums.of_word[k] = life_sum_row(west, row[k], east);
        }
        return sums;
    }
};

template <int SIDE>
__device__ row_sums<SIDE> sums_from_lane(const row_sums<SIDE> &own, int lane, life_word mask)
{
    row_sums<SIDE> sums;
#pragma unroll
    for (int k = 0; k < SIDE; k++) {
        sums.of_word[k] = {__shfl_sync(ALL_LANES, own.of_word[k].ones, lane) & mask,
                           __shfl_sync(ALL_LANES, own.of_word[k].twos, lane) & mask};
    }
    return sums;
}

template <typename Gates, int SIDE, bool WHOLE>
__device__ __forceinline__ void step_square(lane_square<SIDE> &cells, const lane_place<SIDE, WHOLE> &place,
                                            const life_table &table)
{
    life_word last_row[SIDE];
#pragma unroll
    for (int k = 0; k < SIDE; k++) {
        last_row[k] = place.is_short() ? cells.word[SIDE > 1 ? SIDE - 2 : 0][k] : cells.word[SIDE - 1][k];
    }
    const row_sums<SIDE> last_sums = place.sum_row(last_row);
    row_sums<SIDE> middle = SIDE > 1 ? place.sum_row(cells.word[0]) : last_sums;
    row_sums<SIDE> above = sums_from_lane(last_sums, place.lane_above, place.above_mask);
    const row_sums<SIDE> beyond = sums_from_lane(middle, place.lane_below, place.below_mask);
#pragma unroll
    for (int row = 0; row < SIDE; row++) {
        row_sums<SIDE> below = row + 2 < SIDE ? place.sum_row(cells.word[(row + 1) % SIDE]) : beyond;
#pragma unroll
        for (int k = 0; k < SIDE; k++) {
            if (row + 2 == SIDE && !place.is_short()) {
                below.of_word[k] = last_sums.of_word[k];
            }
            const life_word next =
                Gates::next(table, above.of_word[k], middle.of_word[k], below.of_word[k], cells.word[row][k]);
            cells.word[row][k] = next & (row + 1 == SIDE && place.is_short() ? 0 : place.within[k]);
        }
        above = middle;
        middle = below;
    }
}

template <int SIDE> __device__ uint32_t population_of(const lane_square<SIDE> &cells)
{
    uint32_t alive = 0;
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++) {
        alive += count_live(cells.word[i / SIDE][i % SIDE]);
    }
    return warp_total(alive);
}

template <int SIDE> __device__ bool are_equal(const lane_square<SIDE> &one, const lane_square<SIDE> &other)
{
    life_word differing = 0;
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++) {
        differing |= one.word[i / SIDE][i % SIDE] ^ other.word[i / SIDE][i % SIDE];
    }
    return __all_sync(ALL_LANES, differing == 0);
}

template <typename Gates, int SIDE, bool WHOLE>
__device__ __forceinline__ life_leg_end run_beside_copy(lane_square<SIDE> &cells, lane_square<SIDE> &copy,
                                                        const lane_place<SIDE, WHOLE> &place,
                                                        const life_table &table, const life_leg &leg)
{
    life_leg_end end = {0, false};
    for (; end.generations < leg.generations && !end.has_met_copy; end.generations++) {
        step_square<Gates>(cells, place, table);
        if (leg.stage == LIFE_SLOT_PAIRED) {
            step_square<Gates>(copy, place, table);
        }
        end.has_met_copy = are_equal(cells, copy);
    }
    return end;
}

/* Lane k keeps the k-th of every 32 populations, so that they are stored together. */
template <typename Gates, int SIDE, bool WHOLE>
__device__ __forceinline__ void run_counting(lane_square<SIDE> &cells, const lane_place<SIDE, WHOLE> &place,
                                             const life_table &table, const life_leg &leg)
{
    for (int done = 0; done < leg.generations; done += WARP_LANES) {
        const int count = min(leg.generations - done, WARP_LANES);
        uint32_t population = 0;
#pragma unroll 1
        for (int k = 0; k < count; k++) {
            step_square<Gates>(cells, place, table);
            const uint32_t total = population_of(cells);
            population = team_rank() == k ? total : population;
        }
        if (team_rank() < count) {
            *life_history_at(leg.history, leg.generation + (done + team_rank() + 1)) = population;
        }
    }
}

template <typename Gates, int SIDE, bool WHOLE>
__device__ __forceinline__ life_leg_end run_leg_in_registers(const life_batch &batch, const life_leg &leg)
{
    const auto load = [](life_word &own, life_word stored) { own = stored; };
    const auto store = [](life_word own, life_word &stored) { stored = own; };
    const lane_place<SIDE, WHOLE> place(batch);
    lane_square<SIDE> cells = {};
    place.pair_words(cells, batch, leg.cells, load);

    life_leg_end end = {leg.generations, false};
    if (life_leg_has_copy(&leg)) {
        lane_square<SIDE> copy = {};
        place.pair_words(copy, batch, leg.copy, load);
        end = run_beside_copy<Gates>(cells, copy, place, batch.rule.table, leg);
        place.pair_words(copy, batch, leg.copy, store);
    } else if (leg.stage == LIFE_SLOT_COUNTING) {
        run_counting<Gates>(cells, place, batch.rule.table, leg);
    } else {
#pragma unroll(SIDE <= 2 ? 4 : 1)
        for (int generation = 0; generation < leg.generations; generation++) {
            step_square<Gates>(cells, place, batch.rule.table);
        }
    }
    place.pair_words(cells, batch, leg.cells, store);
    team_sync();
    return end;
}

/* For a block of one warp. */
template <typename Gates, int SIDE, bool WHOLE>
__device__ __forceinline__ void run_slot_in_registers(const life_batch &batch)
{
    life_slot_run run = life_slot_open(&batch, (int)blockIdx.x);
    while (life_slot_has_work(&run)) {
        life_slot_end_leg(&run, run_leg_in_registers<Gates, SIDE, WHOLE>(batch, life_slot_next_leg(&run)));
    }
    life_slot_close(&run);
}
