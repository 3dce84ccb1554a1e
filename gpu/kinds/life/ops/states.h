/*
 * The states of Generations rules, bit-sliced: one word for each bit of the state, the lowest first. State 0
 * is dead, 1 is alive, and the higher ones are dying. A circuit sees only which cells are alive, and says
 * which are born or survive; the rest then age by one state.
 *
 * `max_states` is a compile-time bound on the rule's states, so that no gate is spent on absent bits.
 */
#pragma once

#include "gpu/kinds/life/ops/circuit.h"

PORTABLE CONSTEXPR int life_planes_for(int max_states)
{
    int planes = 1;
    UNROLL
    for (int bit = 1; bit < 8; bit++) {
        planes += 1 << bit < max_states;
    }
    return planes;
}

PORTABLE life_word life_dying(int max_states, const life_word *state)
{
    life_word dying = 0;
    UNROLL
    for (int plane = 1; plane < life_planes_for(max_states); plane++) {
        dying |= state[plane];
    }
    return dying;
}

PORTABLE life_word life_alive(int max_states, const life_word *state)
{
    return max_states <= 3 ? state[0] : state[0] & ~life_dying(max_states, state);
}

PORTABLE void life_age(int max_states, int states, life_word *state, life_word next_alive)
{
    const life_word dying = life_dying(max_states, state);
    const life_word alive = next_alive & ~dying;
    if (max_states <= 3) {
        if (max_states == 3) {
            state[1] = state[0] & ~alive;
        }
        state[0] = alive;
        return;
    }
    /* No state exceeds the last, so a state that has all of the last one's bits is the last. */
    life_word is_last = ~(life_word)0;
    UNROLL
    for (int plane = 0; plane < life_planes_for(max_states); plane++) {
        is_last &= state[plane] | ((life_word)((states - 1) >> plane & 1) - 1);
    }
    /* A ripple-carry increment of the cells that age. */
    life_word carry = (state[0] | dying) & ~alive;
    UNROLL
    for (int plane = 0; plane < life_planes_for(max_states); plane++) {
        const life_word before = state[plane];
        state[plane] = (before ^ carry) & ~is_last;
        carry &= before;
    }
    state[0] |= alive;
}
