/* Sorts the ids with their places, and then fetches the other columns from those places. */
#include "gpu/kinds/population/cuda/work_queue.cuh"

#include <cub/device/device_radix_sort.cuh>

namespace
{

__global__ void number_places(uint32_t *places, int64_t count)
{
    for (int64_t place = thread_index(); place < count; place += thread_count()) {
        places[place] = (uint32_t)place;
    }
}

__global__ void gather_mutations(const sort_plan plan, const uint64_t *sorted_ids, const uint32_t *places)
{
    for (int64_t rank = thread_index(); rank < plan.count; rank += thread_count()) {
        plan.to.ids[rank] = sorted_ids[rank];
        gather_mutation(&plan, places[rank], rank);
    }
}

} // namespace

void population_sort_by_birth(device_stream *stream, const sort_plan *plan)
{
    const auto count = (uint32_t)plan->count;
    auto *const numbers = (uint32_t *)device_allocate(stream, 2 * sizeof(uint32_t) * count);
    if (numbers == nullptr) {
        return;
    }
    cub::DoubleBuffer<uint64_t> ids(plan->from.ids, plan->to.ids);
    cub::DoubleBuffer<uint32_t> places(numbers, numbers + count);
    size_t bytes = 0;
    const auto sort = [&](void *scratch) {
        return cuda_check(
            stream, cub::DeviceRadixSort::SortPairs(scratch, bytes, ids, places, count, 0, 64, stream->cuda));
    };
    void *const scratch = sort(nullptr) ? device_allocate(stream, bytes) : nullptr;
    launch_striding(stream, count, number_places, numbers, plan->count);
    if (scratch != nullptr && sort(scratch)) {
        launch_striding(stream, count, gather_mutations, *plan, ids.Current(), places.Current());
    }
    device_release(stream, scratch);
    device_release(stream, numbers);
}
