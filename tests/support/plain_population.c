#include "tests/support/plain_population.h"

#include "gpu/kinds/population/ops/step.h"

WITH_FMA int32_t plain_follow(plain_deme *deme, uint32_t birth, uint32_t index, int32_t copies)
{
    const double size = deme->chromosomes;
    const double selection = deme->selection;
    const double per_parent = frequency_of_one(size);
    const deme_forces forces = {.selection = selection, .dominance = 0.5};
    const bool uses_fp32 = fits_fp32(size, size, selection, 0, 0.5);
    const fp32_size short_size = fp32_size_of(size, size);
    const fp32_forces short_forces = fp32_forces_of(forces);
    const normal_piece *const normals = normal_table();
    const philox_keys keys = philox_keys_of(deme->seed);
    philox_block block = {{0}};
    for (uint32_t age = 0; birth + age < deme->generations && copies > 0 && copies < size; age++) {
        if (age % 4 == 0) {
            block = random_block(&keys, FOR_ONE_DEME, index, birth, age / 4, 0);
        }
        const uint32_t word = block.word[age % 4];
        const float before = (float)copies;
        const float gain = selection != 0 ? fp32_gain(short_size, short_forces, before) : 0;
        const fp32_moments moments = fp32_moments_of(short_size, before, selection != 0, gain);
        if (uses_fp32 && moments.variance >= COMMON_VARIANCE) {
            copies = fp32_clamp(fp32_draw(moments, before, normal_of(normals, word)), (float)size);
        } else {
            const double x = copies * per_parent;
            const double chance = selection != 0 ? after_selection(x, forces, 0) : x;
            copies =
                uses_fp32 ? binomial_rare(size, chance, word) : binomial_draw(normals, size, chance, word);
        }
        deme->draws++;
    }
    return copies;
}
