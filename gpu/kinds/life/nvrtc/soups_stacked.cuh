/*
 * Small soups of a Life-like rule, of any size. A warp has as many slots as its lanes hold (soup_lanes.cuh).
 *
 * Its soups advance in step until the leg of one is over. The whole warp then tends that slot, as if it had
 * no other, so making and measuring soups never leaves lanes idle.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/soup_lanes.cuh"
#include "gpu/kinds/life/ops/slot.h"

template <typename Rule, int WORDS> class soup_stack
{
    using cells_type = lane_words<LIFE_STACKED_ROWS, WORDS>;

    const life_batch &batch;
    const lane_place<LIFE_STACKED_ROWS, WORDS, false> place;
    life_slot_run *const runs; /* in shared memory */

    /* Of this lane's slot. */
    bool is_busy = false;
    life_leg leg = {};
    life_leg_end so_far = {};
    cells_type cells = {};
    cells_type copy = {};

    __device__ void step(cells_type &own) const
    {
        place.template step<Rule>(own, batch.rule);
    }

    __device__ void run_plainly(int generations)
    {
#pragma unroll(WORDS == 1 ? 2 : 1)
        for (int generation = 0; generation < generations; generation++) {
            step(cells);
        }
        so_far.generations += generations;
    }

    __device__ void run_counting(int generations)
    {
#pragma unroll 1
        for (int generation = 0; generation < generations; generation++) {
            step(cells);
            so_far.generations++;
            uint32_t population = cells.population();
#pragma unroll 1
            for (int distance = 1; distance < place.lanes; distance *= 2) {
                const uint32_t further = __shfl_down_sync(ALL_LANES, population, distance);
                population += place.rank + distance < place.lanes ? further : 0;
            }
            if (is_busy && place.rank == 0) {
                *life_history_at(leg.history, leg.generation + so_far.generations) = population;
            }
        }
    }

    __device__ void run_beside_copies(int generations)
    {
        const unsigned own_lanes = (unsigned)low_bits(place.lanes) << (team_rank() - place.rank);
        const bool is_paired = is_busy && leg.stage == LIFE_SLOT_PAIRED;
        const bool any_is_paired = __any_sync(ALL_LANES, is_paired);
#pragma unroll 1
        for (; generations > 0 && !__any_sync(ALL_LANES, so_far.has_met_copy); generations--) {
            step(cells);
            so_far.generations++;
            if (any_is_paired) {
                cells_type next = copy;
                step(next);
                copy = is_paired ? next : copy;
            }
            const unsigned differing = __ballot_sync(ALL_LANES, cells.differs_from(copy));
            so_far.has_met_copy = is_busy && (differing & own_lanes) == 0;
        }
    }

    /* Runs every busy slot until the leg of one is over. */
    __device__ void run_legs()
    {
        int generations = is_busy ? leg.generations - so_far.generations : LIFE_MAX_LEG;
        for (int distance = WARP_LANES / 2; distance > 0; distance /= 2) {
            generations = min(generations, __shfl_xor_sync(ALL_LANES, generations, distance));
        }
        if (batch.stopping == LIFE_TO_REPEAT) {
            run_beside_copies(generations);
        } else if (batch.stopping == LIFE_TO_STEADY) {
            run_counting(generations);
        } else {
            run_plainly(generations);
        }
    }

    /* Gives the slot whose first lane this is its next leg, or closes it. */
    __device__ void tend(int first_lane, bool has_run)
    {
        life_slot_run run = runs[first_lane];
        const life_leg_end end = {__shfl_sync(ALL_LANES, so_far.generations, first_lane),
                                  __shfl_sync(ALL_LANES, (int)so_far.has_met_copy, first_lane) != 0};
        if (has_run) {
            life_slot_end_leg(&run, end);
        }
        const bool has_work = life_slot_has_work(&run);
        if (!has_work) {
            life_slot_close(&run);
        }
        team_sync();
        if (team_rank() == first_lane) {
            runs[first_lane] = run;
        }
        if (team_rank() - place.rank == first_lane) {
            is_busy = has_work;
            leg = life_slot_next_leg(&run);
            so_far = {0, false};
        }
    }

    /* Calls move(this lane's rows, the slot's grid) for the cells, and for their copy if they have one. */
    template <typename Move> __device__ void move_grids(Move move)
    {
        move(cells, leg.cells);
        if (batch.stopping == LIFE_TO_REPEAT) {
            move(copy, leg.copy);
        }
    }

  public:
    __device__ soup_stack(const life_batch &batch, life_slot_run *runs)
        : batch(batch), place(batch), runs(runs)
    {
    }

    __device__ __forceinline__ void run()
    {
        const int depth = WARP_LANES / place.lanes;
        const int first_slot = (int)blockIdx.x * depth;
        const int slots = min(depth, batch.slot_count - first_slot);
        for (int k = 0; k < slots; k++) {
            const life_slot_run opened = life_slot_open(&batch, first_slot + k);
            if (team_rank() == 0) {
                runs[k * place.lanes] = opened;
            }
        }

        bool is_due = team_rank() < slots * place.lanes;
        for (bool has_run = false;; has_run = true) {
            team_sync();
            for (unsigned due = __ballot_sync(ALL_LANES, is_due && place.rank == 0); due != 0;
                 due &= due - 1) {
                tend(__ffs((int)due) - 1, has_run);
            }
            if (!__any_sync(ALL_LANES, is_busy)) {
                return;
            }
            if (is_due && is_busy) {
                move_grids([&](cells_type &own, const uint64_t *grid) { place.load(own, grid); });
            }
            run_legs();
            is_due = is_busy && (so_far.generations == leg.generations || so_far.has_met_copy);
            if (is_due) {
                move_grids([&](const cells_type &own, uint64_t *grid) { place.store(own, grid); });
            }
        }
    }
};

/* For a block of one warp. */
template <typename Rule, int WORDS> __device__ __forceinline__ void run_stacked_soups(const life_batch &batch)
{
    __shared__ life_slot_run runs[WARP_LANES];
    soup_stack<Rule, WORDS>(batch, runs).run();
}
