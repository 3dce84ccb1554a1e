#include "gpu/kinds/pi/marsaglia.h"

static marsaglia_jump single_step(void)
{
    marsaglia_jump step = {
        .cong_factor = CONG_MULTIPLIER,
        .cong_offset = CONG_INCREMENT,
        .mwc_z_factor = MWC_Z_MULTIPLIER,
        .mwc_w_factor = MWC_W_MULTIPLIER,
    };
    for (int bit = 0; bit < 32; bit++) {
        step.shr3_columns[bit] = shr3_step(UINT32_C(1) << bit);
    }
    return step;
}

static marsaglia_jump doubled(const marsaglia_jump *jump)
{
    marsaglia_jump twice = {
        .cong_factor = jump->cong_factor * jump->cong_factor,
        .cong_offset = jump->cong_factor * jump->cong_offset + jump->cong_offset,
        .mwc_z_factor = mwc_jump(jump->mwc_z_factor, MWC_Z_MULTIPLIER, jump->mwc_z_factor),
        .mwc_w_factor = mwc_jump(jump->mwc_w_factor, MWC_W_MULTIPLIER, jump->mwc_w_factor),
    };
    for (int bit = 0; bit < 32; bit++) {
        twice.shr3_columns[bit] = shr3_jump(jump->shr3_columns[bit], jump);
    }
    return twice;
}

void marsaglia_fill_jumps(marsaglia_jump jumps[MARSAGLIA_JUMPS])
{
    marsaglia_jump jump = single_step();
    for (int k = 0; k < MARSAGLIA_JUMPS; k++) {
        jump = doubled(&jump);
        jumps[k] = jump;
    }
}
