/*
 * One slot's part in a slice: it makes soups, decides when each ends, and takes the next.
 *
 * All of that works on the slot's memory, and is the same on every back end. What differs is how the
 * generations in between are run, a leg at a time:
 *
 *     life_slot_run run = life_slot_open(batch, index);
 *     while (life_slot_has_work(&run)) {
 *         const life_leg leg = life_slot_next_leg(&run);
 *         life_slot_end_leg(&run, run_leg(&leg));
 *     }
 *     life_slot_close(&run);
 *
 * `repeat` compares whole grids, so it has no hash to confirm.
 */
#pragma once

#include "gpu/kinds/life/ops/batch.h"
#include "gpu/kinds/life/ops/stats.h"
#include "gpu/kinds/life/ops/team.h"

enum {
    LIFE_FIRST_INTERVAL = 32,  /* of Brent's algorithm */
    LIFE_CHECKS_PER_STEP = 16, /* populations that are compared in about the time of a generation */
    LIFE_MAX_LEG = 1 << 30
};

typedef struct {
    const life_batch *batch;
    int index;
    life_slot_state *stored;
    life_slot_state state;
    int64_t budget;
    bool needs_cells; /* those of generation 0 */
} life_slot_run;

TEAMWORK life_slot_run life_slot_open(const life_batch *batch, int index)
{
    life_slot_state *const stored = (life_slot_state *)(batch->slots + index * batch->slot_words);
    const life_slot_run run = {batch, index, stored, *stored, batch->budget, false};
    team_sync(); /* before the first thread can store the state again */
    return run;
}

TEAMWORK life_leg life_slot_next_leg(const life_slot_run *run)
{
    const life_slot_state *const state = &run->state;
    const uint64_t to_stop = state->stop - state->generation;
    const uint64_t allowed = (uint64_t)lesser(run->budget, LIFE_MAX_LEG);
    uint64_t *const cells = (uint64_t *)(run->stored + 1);
    uint64_t *const after_cells = cells + life_grid_words(&run->batch->shape);
    const life_leg leg = {state->stage, (int)(to_stop < allowed ? to_stop : allowed), cells,
                          after_cells,  {after_cells, run->batch->history_length},    state->generation};
    return leg;
}

/* The generation so many after the slot's, unless the job's last comes first. */
TEAMWORK uint64_t life_slot_stop_after(const life_slot_run *run, uint64_t generations)
{
    return (uint64_t)lesser((int64_t)(run->state.generation + generations), (int64_t)run->batch->generations);
}

TEAMWORK bool life_slot_take_soup(life_slot_run *run)
{
    const life_batch *const batch = run->batch;
    const uint64_t soup = team_sum(team_rank() == 0 ? add_atomically(&batch->queue->next, 1) : 0);
    if (soup >= batch->end_of_soups) {
        return false;
    }
    life_slot_state state = {LIFE_SLOT_RUNNING, (uint32_t)soup, 0, batch->generations, 0, 0};
    if (batch->stopping != LIFE_TO_THE_LAST) {
        const bool is_steady = batch->stopping == LIFE_TO_STEADY;
        state.stage = is_steady ? LIFE_SLOT_COUNTING : LIFE_SLOT_CYCLING;
        state.stop = (uint64_t)lesser(is_steady ? batch->patience + 1 : (uint32_t)LIFE_FIRST_INTERVAL,
                                      (int64_t)batch->generations);
    }
    run->state = state;
    run->needs_cells = true;
    return true;
}

TEAMWORK void life_slot_make_cells(const life_slot_run *run)
{
    const life_leg leg = life_slot_next_leg(run);
    life_grid grid = run->batch->shape;
    grid.words = leg.cells;
    const life_soup soup = {run->batch->first.seed + run->state.soup, run->batch->first.threshold};
    const int pitch = (int)grid.pitch;
    uint64_t population = 0;
    for (int i = team_rank(); i < pitch * (int)grid.height; i += team_size()) {
        const uint64_t alive = life_soup_word(soup, &grid, i / pitch, i % pitch);
        for (int plane = 0; plane < grid.planes; plane++) {
            life_grid_row(&grid, i / pitch, plane)[i % pitch] = plane == 0 ? alive : 0;
        }
        population += (uint64_t)count_bits(alive);
    }
    population = team_sum(population);
    if (leg.stage == LIFE_SLOT_COUNTING && team_rank() == 0) {
        *life_history_at(leg.history, 0) = population;
    }
    if (life_leg_has_copy(&leg)) {
        team_copy(leg.copy, leg.cells, (int)life_grid_words(&grid));
    }
}

TEAMWORK bool life_slot_has_work(life_slot_run *run)
{
    const bool may_take_soup = run->budget > 0 && run->index < run->batch->refilled_slots;
    if (run->state.stage == LIFE_SLOT_EMPTY && !(may_take_soup && life_slot_take_soup(run))) {
        return false;
    }
    if (run->needs_cells) {
        life_slot_make_cells(run);
        run->needs_cells = false;
        run->budget -= run->batch->start_cost;
    }
    return run->budget > 0;
}

/* `end` has all but what the cells tell. */
TEAMWORK void life_slot_end_soup(life_slot_run *run, life_soup_end end)
{
    const life_batch *const batch = run->batch;
    life_grid grid = batch->shape;
    grid.words = life_slot_next_leg(run).cells;
    const int pitch = (int)grid.pitch;
    life_stats stats = life_stats_empty();
    for (int i = team_rank(); i < pitch * (int)grid.height; i += team_size()) {
        life_stats_add_word(&stats, &grid, i / pitch, i % pitch, true);
    }
    end.population = team_sum(stats.population);
    end.checksum = team_sum(stats.checksum);
    if (team_rank() == 0) {
        life_tally_add(&batch->tallies[run->index], run->state.soup, &end);
        if (batch->ends != NULL) {
            batch->ends[run->state.soup % batch->ring_length] = end;
        }
    }
    run->state.stage = LIFE_SLOT_EMPTY;
}

/* These two return whether the soup has ended, and then say how. */
TEAMWORK bool life_slot_look_for_steady(life_slot_run *run, life_soup_end *end)
{
    const uint64_t generation = run->state.generation;
    const uint32_t patience = run->batch->patience;
    const life_steadiness found = life_check_steady(life_slot_next_leg(run).history, generation, patience);
    team_sync(); /* before the history is written again */
    run->budget -= patience / LIFE_CHECKS_PER_STEP;
    if (found.period != 0) {
        end->period = found.period;
        end->lifespan = generation - patience - found.period;
    }
    run->state.stop = life_slot_stop_after(run, found.wait);
    return found.period != 0 || generation == run->batch->generations;
}

/*
 * A soup that has repeated by the last generation is in its cycle then, and the period is no longer than the
 * run. So the last copy is kept there, and is followed for as long again.
 */
TEAMWORK bool life_slot_look_for_period(life_slot_run *run, bool has_met_copy, life_soup_end *end)
{
    life_slot_state *const state = &run->state;
    const uint64_t last = run->batch->generations;
    if (has_met_copy) {
        state->stage = LIFE_SLOT_LEADING;
        state->period = state->generation - state->kept_at;
        state->generation = 0;
        state->stop = state->period;
        run->needs_cells = true;
        return false;
    }
    const life_leg leg = life_slot_next_leg(run);
    const bool has_ended = state->generation == 2 * last;
    team_copy(has_ended ? leg.cells : leg.copy, has_ended ? leg.copy : leg.cells,
              (int)life_grid_words(&run->batch->shape));
    end->generations = last;
    state->kept_at = state->generation;
    state->stop = state->generation < last ? life_slot_stop_after(run, state->generation) : 2 * last;
    return has_ended;
}

TEAMWORK void life_slot_end_leg(life_slot_run *run, life_leg_end leg)
{
    life_slot_state *const state = &run->state;
    state->generation += (uint64_t)leg.generations;
    run->budget -= state->stage == LIFE_SLOT_PAIRED ? 2 * (int64_t)leg.generations : leg.generations;
    if (state->generation < state->stop && !leg.has_met_copy) {
        return;
    }
    life_soup_end end = {state->generation, 0, 0, 0, 0};
    bool has_ended = true;
    if (state->stage == LIFE_SLOT_COUNTING) {
        has_ended = life_slot_look_for_steady(run, &end);
    } else if (state->stage == LIFE_SLOT_CYCLING) {
        has_ended = life_slot_look_for_period(run, leg.has_met_copy, &end);
    } else if (leg.has_met_copy) {
        end.period = state->period;
        end.lifespan = state->generation - state->period;
    } else if (state->stage == LIFE_SLOT_LEADING) {
        state->stage = LIFE_SLOT_PAIRED;
        state->stop = run->batch->generations;
        has_ended = false;
    }
    if (has_ended) {
        life_slot_end_soup(run, end);
    }
}

TEAMWORK void life_slot_close(const life_slot_run *run)
{
    if (team_rank() != 0) {
        return;
    }
    *run->stored = run->state;
    life_soup_queue *const queue = run->batch->queue;
    lower_atomically(&queue->unspent, (uint64_t)greater(run->budget, 0));
    if (run->state.stage != LIFE_SLOT_EMPTY) {
        add_atomically(&queue->busy, 1);
        add_atomically(&queue->generations, run->state.generation);
        lower_atomically(&queue->oldest, run->state.soup);
    }
}

#ifdef __CUDACC__
/* For a block that has one slot. */
template <typename RunLeg> TEAMWORK void run_slot(const life_batch &batch, RunLeg run_leg)
{
    life_slot_run run = life_slot_open(&batch, (int)blockIdx.x);
    while (life_slot_has_work(&run)) {
        life_slot_end_leg(&run, run_leg(life_slot_next_leg(&run)));
    }
    life_slot_close(&run);
}
#endif
