/*
 * Marsaglia's generators of 1999, and jumps over any number of their points.
 *
 * Each is linear in its own arithmetic: `cong` is an affine map modulo 2^32, `shr3` a 32x32 matrix over
 * GF(2), and each half of `mwc` a multiplication modulo multiplier * 2^16 - 1. A table of those maps
 * raised to the powers of two reaches any point of a lane in as many steps as its number has set bits.
 */
#pragma once

#include "protocol/base/portable.h"
#include "protocol/kinds/pi/choices.h"

enum {
    CONG_MULTIPLIER = 69069,
    CONG_INCREMENT = 1234567,
    MWC_Z_MULTIPLIER = 36969,
    MWC_W_MULTIPLIER = 18000,
    MARSAGLIA_JUMPS = 63
};

typedef struct {
    uint32_t cong;
    uint32_t shr3;
    uint32_t mwc_z;
    uint32_t mwc_w;
} marsaglia_state;

PORTABLE uint32_t cong_step(uint32_t state)
{
    return CONG_MULTIPLIER * state + CONG_INCREMENT;
}

PORTABLE uint32_t shr3_step(uint32_t state)
{
    state ^= state << 17;
    state ^= state >> 13;
    return state ^ state << 5;
}

PORTABLE uint32_t mwc_modulus(uint32_t multiplier)
{
    return (multiplier << 16) - 1;
}

PORTABLE uint32_t mwc_step(uint32_t state, uint32_t multiplier)
{
#ifdef __CUDA_ARCH__
    /* The same modulo 2^32, with an instruction moved from the logic pipe to the multiply-add pipe. */
    return multiplier * state - mwc_modulus(multiplier) * (state >> 16);
#else
    return multiplier * (state & 0xFFFF) + (state >> 16);
#endif
}

PORTABLE bool marsaglia_uses(pi_generator generator, pi_generator part)
{
    return generator == part || generator == PI_KISS;
}

PORTABLE uint32_t marsaglia_next(pi_generator generator, marsaglia_state *state)
{
    if (marsaglia_uses(generator, PI_CONG)) {
        state->cong = cong_step(state->cong);
    }
    if (marsaglia_uses(generator, PI_SHR3)) {
        state->shr3 = shr3_step(state->shr3);
    }
    if (marsaglia_uses(generator, PI_MWC)) {
        state->mwc_z = mwc_step(state->mwc_z, MWC_Z_MULTIPLIER);
        state->mwc_w = mwc_step(state->mwc_w, MWC_W_MULTIPLIER);
    }
    const uint32_t mwc = state->mwc_z << 16 | (state->mwc_w & 0xFFFF);

    switch (generator) {
    case PI_CONG:
        return state->cong;
    case PI_SHR3:
        return state->shr3;
    case PI_MWC:
        return mwc;
    default:
        return (mwc ^ state->cong) + state->shr3;
    }
}

/* What a fixed number of steps, two or more, does to each part of the state. */
typedef struct {
    uint32_t cong_factor;
    uint32_t cong_offset;
    uint32_t mwc_z_factor;
    uint32_t mwc_w_factor;
    uint32_t shr3_columns[32];
} marsaglia_jump;

PORTABLE uint32_t shr3_jump(uint32_t state, const marsaglia_jump *jump)
{
    uint32_t image = 0;
    UNROLL
    for (int bit = 0; bit < 32; bit++) {
        image ^= state >> bit & 1 ? jump->shr3_columns[bit] : 0;
    }
    return image;
}

/* Two steps bring any state down to the modulus or less. Only 0 leads to 0, and the modulus to itself. */
PORTABLE uint32_t mwc_jump(uint32_t state, uint32_t multiplier, uint32_t factor)
{
    const uint32_t residue = (uint32_t)((uint64_t)state * factor % mwc_modulus(multiplier));
    return residue == 0 && state != 0 ? mwc_modulus(multiplier) : residue;
}

/* jumps[k] covers 2^k points, which is 2^(k+1) steps. */
PORTABLE marsaglia_state marsaglia_skip(marsaglia_state state, const marsaglia_jump *jumps, uint64_t points)
{
    for (; points != 0; points &= points - 1) {
        const marsaglia_jump *jump = &jumps[lowest_bit(points)];
        state.cong = jump->cong_factor * state.cong + jump->cong_offset;
        state.shr3 = shr3_jump(state.shr3, jump);
        state.mwc_z = mwc_jump(state.mwc_z, MWC_Z_MULTIPLIER, jump->mwc_z_factor);
        state.mwc_w = mwc_jump(state.mwc_w, MWC_W_MULTIPLIER, jump->mwc_w_factor);
    }
    return state;
}

/* Host only. */
void marsaglia_fill_jumps(marsaglia_jump jumps[MARSAGLIA_JUMPS]);
