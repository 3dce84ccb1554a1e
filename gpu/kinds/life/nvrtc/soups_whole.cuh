/*
 * Soups of a Life-like rule, on a torus of just 32 * SIDE cells a side. A warp holds one in its registers
 * (soup_lanes.cuh), and takes the next without waiting for any other warp.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/soup_lanes.cuh"
#include "gpu/kinds/life/ops/slot.h"

template <int SIDE> using whole_place = lane_place<SIDE, SIDE, true>;

template <typename Rule, int SIDE>
__device__ __forceinline__ life_leg_end run_beside_copy(lane_words<SIDE, SIDE> &cells,
                                                        const whole_place<SIDE> &place,
                                                        const life_compiled_rule &tables, const life_leg &leg)
{
    lane_words<SIDE, SIDE> copy;
    place.load(copy, leg.copy);
    life_leg_end end = {0, false};
    for (; end.generations < leg.generations && !end.has_met_copy; end.generations++) {
        place.template step<Rule>(cells, tables);
        if (leg.stage == LIFE_SLOT_PAIRED) {
            place.template step<Rule>(copy, tables);
        }
        end.has_met_copy = !__any_sync(ALL_LANES, cells.differs_from(copy));
    }
    place.store(copy, leg.copy);
    return end;
}

/* Lane k keeps the k-th of every 32 populations, so that they are stored together. */
template <typename Rule, int SIDE>
__device__ __forceinline__ void run_counting(lane_words<SIDE, SIDE> &cells, const whole_place<SIDE> &place,
                                             const life_compiled_rule &tables, const life_leg &leg)
{
    for (int done = 0; done < leg.generations; done += WARP_LANES) {
        const int count = min(leg.generations - done, WARP_LANES);
        uint32_t population = 0;
#pragma unroll 1
        for (int k = 0; k < count; k++) {
            place.template step<Rule>(cells, tables);
            const uint32_t total = warp_total(cells.population());
            population = team_rank() == k ? total : population;
        }
        if (team_rank() < count) {
            *life_history_at(leg.history, leg.generation + (done + team_rank() + 1)) = population;
        }
    }
}

template <typename Rule, int SIDE>
__device__ __forceinline__ life_leg_end run_whole_leg(const life_batch &batch, const life_leg &leg)
{
    const whole_place<SIDE> place(batch);
    lane_words<SIDE, SIDE> cells;
    place.load(cells, leg.cells);

    life_leg_end end = {leg.generations, false};
    if (life_leg_has_copy(&leg)) {
        end = run_beside_copy<Rule>(cells, place, batch.rule, leg);
    } else if (leg.stage == LIFE_SLOT_COUNTING) {
        run_counting<Rule>(cells, place, batch.rule, leg);
    } else {
#pragma unroll(SIDE <= 2 ? 4 : 1)
        for (int generation = 0; generation < leg.generations; generation++) {
            place.template step<Rule>(cells, batch.rule);
        }
    }
    place.store(cells, leg.cells);
    team_sync();
    return end;
}

/* For a block of one warp. */
template <typename Rule, int SIDE> __device__ __forceinline__ void run_whole_soups(const life_batch &batch)
{
    run_slot(batch, [&](const life_leg &leg) { return run_whole_leg<Rule, SIDE>(batch, leg); });
}
