#include "gpu/kinds/life/soup_plan.h"

#include "gpu/device/warp_lanes.h"

enum {
    WORD_CELLS = 32,
    MAX_WHOLE_WORDS = 8,
    MAX_STACKED_WORDS = 4,
    MAX_STACKED_WORDS_BY_TABLE = 2, /* a table's gates outweigh what bands add, so fewer kernels are built */
    MAX_BANDED_STATES = 32,
    GOOD_BAND_ROWS = 32 /* over which a thread spreads the cost of the rows round its band */
};

static bool is_whole(const life_batch *batch, int64_t words)
{
    const bool is_power_of_two = (words & (words - 1)) == 0;
    return batch->torus && words <= MAX_WHOLE_WORDS && is_power_of_two &&
           batch->shape.width == words * WORD_CELLS && batch->shape.height == batch->shape.width;
}

static life_soup_plan plan_bands(const life_grid *shape)
{
    const int64_t bands_in_warp = WARP_LANES / shape->pitch;
    const int64_t warps =
        lesser(divide_up(shape->height, bands_in_warp * GOOD_BAND_ROWS), LIFE_MAX_BAND_THREADS / WARP_LANES);
    return (life_soup_plan){LIFE_BANDED_SOUPS_KERNEL, .slots_in_block = 1,
                            .block_threads = (int)warps * WARP_LANES,
                            .band_rows = (int)divide_up(shape->height, warps * bands_in_warp)};
}

/* The general kernel takes what is left, which is slow for other reasons too. */
static bool suits_bands(const life_batch *batch, bool is_compiled)
{
    const life_circuit circuit = batch->rule.circuit;
    const bool is_built_in =
        (circuit == LIFE_BY_COUNT || circuit == LIFE_BY_BIRTHS) && batch->rule.states <= 4;
    const bool fits_registers = circuit != LIFE_BY_RANGE && batch->rule.states <= MAX_BANDED_STATES;
    return (is_compiled ? fits_registers : is_built_in) && batch->shape.pitch <= WARP_LANES;
}

life_soup_plan life_plan_soups(const life_batch *batch, bool is_compiled)
{
    const life_grid *const shape = &batch->shape;
    if (!suits_bands(batch, is_compiled)) {
        return (life_soup_plan){.kernel = LIFE_NO_KERNEL};
    }
    if (!life_rule_is_life_like(&batch->rule)) {
        return plan_bands(shape);
    }
    const int words = (int)divide_up(shape->width, WORD_CELLS);
    const bool has_circuit = is_compiled || batch->rule.table.is_conway;
    if (is_whole(batch, words) && has_circuit) {
        return (life_soup_plan){LIFE_WHOLE_SOUPS_KERNEL, words, .slots_in_block = 1,
                                .block_threads = WARP_LANES};
    }
    const int64_t lanes = divide_up(shape->height, LIFE_STACKED_ROWS);
    const bool rows_divide = lanes * LIFE_STACKED_ROWS - shape->height <= lanes; /* no lane is two short */
    if (words <= (has_circuit ? MAX_STACKED_WORDS : MAX_STACKED_WORDS_BY_TABLE) && lanes <= WARP_LANES &&
        rows_divide) {
        return (life_soup_plan){LIFE_STACKED_SOUPS_KERNEL, words, .slots_in_block = (int)(WARP_LANES / lanes),
                                .block_threads = WARP_LANES};
    }
    return plan_bands(shape);
}
