/* A batch of soups on the CPU. A slot is one thread's, and a small soup stays in its L1 cache. */
#include "gpu/kinds/life/cpu/steppers.h"
#include "gpu/kinds/life/ops/slot.h"
#include "gpu/kinds/life/ops/soup_step.h"

life_batch_needs life_batch_needs_on_cpu(device_stream *stream, const life_batch *batch,
                                         kernel_module *module)
{
    (void)module;
    return (life_batch_needs){stream->processors, life_soup_scratch_words(&batch->shape)};
}

/* One word wide, with two states and a range of 1. With those as constants, the loops over rows are
 * vectorised. */
VECTORISED static life_leg_end run_narrow_leg(const life_batch *batch, const life_leg *leg, uint64_t *scratch)
{
    const life_batch own = *batch; /* which the compiler then knows that no cell overwrites */
    life_soup_layout layout = life_soup_layout_of(&own, scratch);
    layout.columns = 1;
    layout.pitch = 1;
    layout.planes = 1;
    layout.is_larger = false;
    return life_run_leg_in_memory(layout, leg);
}

static life_leg_end run_leg(const life_batch *batch, const life_leg *leg, uint64_t *scratch)
{
    const life_batch own = *batch;
    const life_soup_layout layout = life_soup_layout_of(&own, scratch);
    const bool is_narrow = layout.columns == 1 && layout.planes == 1 && !layout.is_larger;
    return is_narrow ? run_narrow_leg(batch, leg, scratch) : life_run_leg_in_memory(layout, leg);
}

static void run_slot(const life_batch *batch, int index)
{
    uint64_t *const scratch = batch->scratch + index * life_soup_scratch_words(&batch->shape);
    life_slot_run run = life_slot_open(batch, index);
    while (life_slot_has_work(&run)) {
        const life_leg leg = life_slot_next_leg(&run);
        life_slot_end_leg(&run, run_leg(batch, &leg, scratch));
    }
    life_slot_close(&run);
}

void life_run_batch_on_cpu(device_stream *stream, const life_batch *batch, kernel_module *module)
{
    (void)module;
#pragma omp parallel for num_threads(stream->processors) schedule(dynamic)
    for (int index = 0; index < batch->slot_count; index++) {
        run_slot(batch, index);
    }
}
