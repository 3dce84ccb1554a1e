#include "gpu/kinds/life/repeat.h"

#include "gpu/kinds/life/advance.h"

enum {
    MIN_GAP = 4,
    LOOK_STEPS = 64,   /* the generations that a look is charged as, in sizing a slice */
    FULL_GAP_EVERY = 4 /* times the run has grown by 1/this; so much may be run in vain */
};

static uint64_t bits_of_first_hash = UINT64_MAX;

void life_search_weaken_hash(uint64_t kept_bits)
{
    bits_of_first_hash = kept_bits;
}

/* A power of two near the square root. It never shrinks, so a full gap is as long as any before it. */
static uint64_t gap_at(uint64_t generation)
{
    return (uint64_t)greater(INT64_C(1) << highest_bit(generation | 1) / 2, MIN_GAP);
}

/* The least that is above `divisor`, which is below `number`. */
static uint64_t next_divisor(uint64_t number, uint64_t divisor)
{
    uint64_t least = number;
    for (uint64_t k = 1; k <= number / k; k++) {
        if (number % k == 0 && k > divisor) {
            return k;
        }
        if (number % k == 0 && number / k > divisor) {
            least = number / k;
        }
    }
    return least;
}

static bool reserve_samples(life_search *search, job_run *run, uint64_t count)
{
    if (count <= search->capacity) {
        return true;
    }
    life_sample *const larger = run_resize(run, search->samples, 2 * count * sizeof *larger, &run->why);
    if (larger != NULL) {
        search->samples = larger;
        search->capacity = 2 * count;
    }
    return larger != NULL;
}

static bool add_sample(life_search *search, job_run *run, life_sample sample)
{
    if (!reserve_samples(search, run, search->state.samples + 1)) {
        return false;
    }
    search->samples[search->state.samples++] = sample;
    return true;
}

/* Takes the world to this generation or an earlier one. */
static bool go_back(const life_search *search, life_world *world, job_run *run, uint64_t generation)
{
    if (world->generation <= generation) {
        return true;
    }
    const life_snapshot *const snapshot = &search->snapshot;
    const bool serves = snapshot->words != NULL && snapshot->generation <= generation;
    return serves ? life_snapshot_restore(snapshot, world, run) : life_world_start(world, run);
}

void life_search_start(life_search *search, uint64_t limit)
{
    search->state = (life_search_state){.stage = LIFE_SAMPLING, .limit = limit};
}

static void start_with_another_hash(life_search *search)
{
    const uint64_t salt = search->state.salt + 1;
    life_search_start(search, search->state.limit);
    search->state.salt = salt;
}

static void begin_factoring(life_search_state *state, life_sample earlier, life_sample now)
{
    state->stage = LIFE_FACTORING;
    state->anchor = now;
    state->multiple = now.generation - earlier.generation;
    state->high = earlier.generation;
    state->next_look = now.generation + 1;
}

/* There is always a sample at the limit, and a full gap after it. */
static bool begin_gap(life_search *search, life_world *world, job_run *run, life_sample now)
{
    life_search_state *const state = &search->state;
    const uint64_t end = now.generation + gap_at(now.generation);
    const bool is_at_limit = now.generation == state->limit;
    state->is_in_full_gap = is_at_limit || (now.generation >= state->next_full_gap && end <= state->limit);
    state->next_sample = is_at_limit ? end : fewer(end, state->limit);
    state->next_look = state->is_in_full_gap ? now.generation + 1 : state->next_sample;
    if (state->is_in_full_gap) {
        state->next_full_gap = end + end / FULL_GAP_EVERY;
    }
    return add_sample(search, run, now) &&
           (!is_at_limit || life_snapshot_take(&search->snapshot, world, run));
}

static bool look_while_sampling(life_search *search, life_world *world, job_run *run, life_sample now)
{
    life_search_state *const state = &search->state;
    for (uint64_t k = 0; k < state->samples; k++) {
        if (search->samples[k].hash == now.hash) {
            begin_factoring(state, search->samples[k], now);
            return true;
        }
    }
    if (now.generation < state->next_sample) {
        state->next_look++;
        return true;
    }
    if (state->is_in_full_gap) {
        state->cleared = search->samples[state->samples - 1].generation;
    }
    if (now.generation > state->limit) {
        state->stage = LIFE_NOT_SEARCHING;
        return true;
    }
    return begin_gap(search, world, run, now);
}

/* A round samples from `low` on, and compares each sample with the generation a period later. */
static void begin_round(life_search_state *state)
{
    const uint64_t gap = gap_at(state->high);
    state->stage = state->low < state->high ? LIFE_NARROWING : LIFE_CONFIRMING;
    state->stride = state->high - state->low > gap ? gap : 1;
    state->samples = 0;
    state->compared = 0;
    state->next_sample = state->low;
    state->next_look = state->low;
}

static void look_while_factoring(life_search *search, life_sample now)
{
    life_search_state *const state = &search->state;
    const uint64_t divisor = now.generation - state->anchor.generation;
    state->low = state->cleared >= divisor ? state->cleared - divisor + 1 : 0;
    if (now.hash == state->anchor.hash && state->low <= state->high) {
        state->period = divisor;
        begin_round(state);
    } else if (divisor < state->multiple) {
        state->next_look = state->anchor.generation + next_divisor(state->multiple, divisor);
    } else {
        start_with_another_hash(search);
    }
}

static bool look_while_narrowing(life_search *search, life_world *world, job_run *run, life_sample now)
{
    life_search_state *const state = &search->state;
    if (state->samples == 0 && !life_snapshot_take(&search->snapshot, world, run)) {
        return false;
    }
    if (now.generation == state->next_sample && now.generation < state->high) {
        state->next_sample += state->stride;
        if (!add_sample(search, run, now)) {
            return false;
        }
    }
    const life_sample awaited = search->samples[state->compared];
    if (now.generation == awaited.generation + state->period) {
        state->compared++;
        if (now.hash == awaited.hash) {
            state->high = awaited.generation;
        } else {
            state->low = awaited.generation + 1;
        }
    }
    const uint64_t next_awaited = search->samples[0].generation + state->compared * state->stride;
    if (next_awaited >= state->high) {
        begin_round(state);
        return true;
    }
    const uint64_t next_comparison = next_awaited + state->period;
    state->next_look =
        state->next_sample < state->high ? fewer(state->next_sample, next_comparison) : next_comparison;
    return true;
}

static bool look_while_confirming(life_search *search, life_world *world, job_run *run, life_fate *fate)
{
    life_search_state *const state = &search->state;
    if (world->generation == state->low) {
        state->next_look += state->period;
        return life_snapshot_take(&search->snapshot, world, run);
    }
    life_likeness found;
    if (!life_snapshot_compare(&search->snapshot, world, run, &found)) {
        return false;
    }
    if (!found.is_equal) {
        start_with_another_hash(search);
        return true;
    }
    state->stage = LIFE_NOT_SEARCHING;
    if (world->generation <= state->limit) {
        *fate = (life_fate){state->low, state->period, found.dx, found.dy};
    }
    return true;
}

static bool look(life_search *search, life_world *world, job_run *run, life_fate *fate)
{
    const life_search_state *const state = &search->state;
    if (state->stage == LIFE_CONFIRMING) {
        return look_while_confirming(search, world, run, fate);
    }
    life_sample now = {.generation = world->generation};
    if (!life_world_hash(world, run, state->salt, &now.hash)) {
        return false;
    }
    now.hash &= state->salt == 0 ? bits_of_first_hash : UINT64_MAX;
    if (state->stage == LIFE_FACTORING) {
        look_while_factoring(search, now);
        return true;
    }
    return state->stage == LIFE_SAMPLING ? look_while_sampling(search, world, run, now)
                                         : look_while_narrowing(search, world, run, now);
}

bool life_search_step(life_search *search, life_world *world, job_run *run, uint64_t quota, uint64_t *spent,
                      life_fate *fate)
{
    const life_search_state *const state = &search->state;
    const uint64_t before = world->generation;
    if (before < state->next_look) {
        const bool is_advanced =
            life_world_advance(world, run, fewer(state->next_look - before, quota), NULL);
        *spent += world->generation - before;
        return is_advanced;
    }
    *spent += LOOK_STEPS;
    if (!look(search, world, run, fate)) {
        return false;
    }
    if (state->stage != LIFE_NOT_SEARCHING) {
        return go_back(search, world, run, state->next_look);
    }
    const bool is_back = go_back(search, world, run, state->limit);
    life_snapshot_release(&search->snapshot, run);
    return is_back;
}

bool life_search_transfer(life_search *search, const life_world *world, job_run *run, checkpoint *saved)
{
    life_search_state *const state = &search->state;
    return checkpoint_host(saved, state, sizeof *state) && reserve_samples(search, run, state->samples + 1) &&
           checkpoint_host(saved, search->samples, state->samples * sizeof *search->samples) &&
           life_snapshot_transfer(&search->snapshot, world, run, saved);
}

void life_search_destroy(life_search *search, job_run *run)
{
    life_snapshot_release(&search->snapshot, run);
    run_free(run, search->samples);
}
