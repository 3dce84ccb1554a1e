/* Builds the tables of rare_table.cuh. */
#include "gpu/kinds/population/cuda/rare_table.cuh"

namespace
{

/* The first word whose draw is at most `step`. */
__device__ __forceinline__ uint32_t find_threshold(double trials, double chance, int step)
{
    uint32_t first = 0;
    for (uint32_t last = UINT32_MAX; first < last;) {
        const uint32_t middle = first + (last - first) / 2;
        if (binomial_rare(trials, chance, middle) <= step) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    return first;
}

/* The chance in `slot` of a mutation that has this frequency among the parents in `home`, and 0 elsewhere. */
__device__ __forceinline__ double chance_from(const span &plan, uint32_t row, int slot, int home,
                                              double frequency)
{
    const double x = plan.width > 1 ? plan.shares[slot][home] * frequency : frequency;
    return plan.selects ? after_selection(x, forces_on(&plan, row, slot, nullptr), 0) : x;
}

__device__ __forceinline__ uint32_t find_migrant_threshold(const span &plan, uint32_t row, int home,
                                                           double frequency)
{
    float highest = 0;
    for (int slot = 0; slot < plan.width; slot++) {
        if (slot != home) {
            const double trials = sizes_at(&plan, plan.start + row)[slot].chromosomes;
            highest =
                fmaxf(highest, binomial_zero_bound(trials, chance_from(plan, row, slot, home, frequency)));
        }
    }
    return highest < 0x1p32F ? (uint32_t)highest : UINT32_MAX;
}

/* A block for each generation and deme, and a thread for each row and threshold. */
__global__ void build_rare_tables(const __grid_constant__ span plan, rare_table *tables)
{
    const int step = (int)(threadIdx.x % TABLE_THRESHOLDS);
    const int32_t copies = (int32_t)(threadIdx.x / TABLE_THRESHOLDS);
    const uint32_t row = blockIdx.x / plan.width;
    const int home = (int)(blockIdx.x % plan.width);

    const deme_size size = sizes_at(&plan, plan.start + row)[home];
    const double frequency = copies * size.per_parent;
    const double chance = chance_from(plan, row, home, home, frequency);
    const float variance = plan.uses_fp32 ? fp32_moments_at(&plan, plan.selects, row, (float)copies).variance
                                          : binomial_variance(size.chromosomes, chance);
    const bool applies =
        copies > 0 && copies < TABLE_ROWS - 1 && frequency < 1 && chance <= 0.5 && variance < COMMON_VARIANCE;

    uint32_t *const steps = tables[blockIdx.x].steps[copies];
    steps[step] = applies ? find_threshold(size.chromosomes, chance, step) : UINT32_MAX;
    if (step == 0) {
        steps[MIGRANT_THRESHOLD] = find_migrant_threshold(plan, row, home, frequency);
    }
}

} // namespace

rare_table *rare_tables_build(device_stream *stream, const span *plan)
{
    const unsigned count = rare_table_count(plan);
    auto *const tables = (rare_table *)device_allocate(stream, count * sizeof(rare_table));
    if (tables != nullptr) {
        build_rare_tables<<<count, TABLE_ROWS * TABLE_THRESHOLDS, 0, stream->cuda>>>(*plan, tables);
        check_launch(stream);
    }
    return tables;
}
