/*
 * The GPU back end of `tree`.
 *
 * Copying is bound by memory bandwidth: blocks write consecutive, coalesced ranges of all the copies,
 * whatever the tree's size, and the original stays in the cache. Grafting is bound by memory latency: a
 * thread takes one replica through its species, and each graft is a chain of dependent loads. So is measuring
 * a site, where a warp takes one site on 32 replicas: its lanes then loop equally often, over adjacent
 * memory. A block sorts each replica's tips.
 *
 * Invariant: only one thread grafts onto a replica, and all sums are in integers, so no result depends on the
 * shape of a launch.
 */
#include "gpu/device/launch.cuh"
#include "gpu/kinds/tree/backend.h"

namespace
{

constexpr int RECORDS_PER_THREAD = 4;
constexpr int BLOCK_RECORDS = RECORDS_PER_THREAD * BLOCK_THREADS;
constexpr int GRAFT_WARPS_PER_PROCESSOR = 32;
constexpr int SITE_BLOCK_THREADS =
    64; /* small, since a block holds its place until its largest site is done */
constexpr int MAX_TIPS_FOR_ONE_THREAD = 16;
constexpr int64_t BYTES_PER_PROCESSOR = 64 << 20;

/* Calls `visit` with each of this thread's places among these records, and the original's record for it. */
template <typename Visit>
__device__ void visit_records(const tree_record *__restrict__ original, uint32_t nodes, tree_span records,
                              Visit visit)
{
    const int64_t offset = (int64_t)blockIdx.x * BLOCK_RECORDS + threadIdx.x;
    const uint32_t stride = BLOCK_THREADS % nodes;
    uint32_t node = (uint64_t)(records.first + offset) % nodes;
#pragma unroll
    for (int k = 0; k < BLOCK_RECORDS; k += BLOCK_THREADS) {
        if (offset + k < records.count) {
            visit(offset + k, original[node]);
        }
        node += node + stride < nodes ? stride : stride - nodes;
    }
}

__global__ void copy_records(const tree_record *__restrict__ original, uint32_t nodes,
                             tree_record *__restrict__ copies, tree_span records)
{
    visit_records(original, nodes, records,
                  [=](int64_t place, tree_record record) { copies[place] = record; });
}

__global__ void check_records(const tree_record *original, uint32_t nodes, const tree_record *copies,
                              tree_span records, uint64_t *total)
{
    uint64_t mismatches = 0;
    visit_records(original, nodes, records, [&](int64_t place, tree_record record) {
        mismatches += tree_records_differ(copies[place], record);
    });
    if (mismatches > 0) {
        add_atomically(total, mismatches);
    }
}

__global__ void graft_replicas(const __grid_constant__ tree_plan plan, const tree_batch batch,
                               tree_span steps)
{
    if (thread_index() < batch.count) {
        tree_graft_steps(&plan, &batch, thread_index(), steps.first, steps.first + steps.count);
    }
}

__global__ void graft_new_genera(const __grid_constant__ tree_plan plan,
                                 const __grid_constant__ tree_families families, const tree_batch batch,
                                 const tree_family_scratch scratch, tree_span steps)
{
    if (thread_index() < batch.count) {
        tree_family_steps(&plan, &families, &batch, &scratch, thread_index(), steps.first,
                          steps.first + steps.count);
    }
}

__device__ __forceinline__ void wait_for_block()
{
    __syncthreads();
}

/* A block to a replica, or a thread. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    tour_replicas(const __grid_constant__ tree_plan plan, const tree_metric metric, const tree_batch batch,
                  const tree_tours tours, tree_sum *pruned_length, bool by_blocks)
{
    const tree_team team = {by_blocks ? threadIdx.x : 0, by_blocks ? blockDim.x : 1, wait_for_block};
    const int64_t index = by_blocks ? blockIdx.x : thread_index();
    if (index < batch.count) {
        tree_make_tour(team, &plan, &metric, &batch, &tours, index, pruned_length);
    }
}

__global__ void measure_replicas(const __grid_constant__ tree_plan plan, const tree_metric metric,
                                 const tree_batch batch, const tree_tours tours, const tree_sites sites)
{
    if (thread_index() < sites.items) {
        tree_measure_site(&plan, &metric, &batch, &tours, &sites, thread_index());
    }
}

/* A thread takes one sum of one group. */
__global__ void accumulate_replicas(const __grid_constant__ tree_plan plan, const tree_metric metric,
                                    const tree_batch batch, int64_t items, tree_sum *grafted_length)
{
    const int64_t sums = tree_sums_of_group(&metric);
    for (int64_t item = thread_index(); item < items; item += thread_count()) {
        const int64_t group = item / sums;
        const int64_t sum = item - group * sums;
        if (sum == 0) {
            tree_accumulate_length(&plan, &metric, &batch, group, grafted_length);
        } else {
            const tree_pair pair = tree_pair_by_later(tree_pairs_among(metric.fixed_tips) + sum - 1);
            tree_accumulate_pair(&plan, &metric, &batch, group, pair);
        }
    }
}

__global__ void fill_distances(const __grid_constant__ tree_plan plan, const tree_metric metric,
                               const tree_batch batch, tree_span values, float *to)
{
    for (int64_t i = thread_index(); i < values.count; i += thread_count()) {
        to[i] = tree_distance_at(&plan, &metric, &batch, values.first + i);
    }
}

__global__ void fill_means(const __grid_constant__ tree_plan plan, const tree_metric metric, int64_t replicas,
                           tree_span pairs, double *to)
{
    for (int64_t i = thread_index(); i < pairs.count; i += thread_count()) {
        to[i] = tree_mean_at(&plan, &metric, replicas, pairs.first + i);
    }
}

void copy(device_stream *stream, const tree_plan *plan, tree_record *copies, tree_span records)
{
    const unsigned blocks = divide_up(records.count, BLOCK_RECORDS);
    copy_records<<<blocks, BLOCK_THREADS, 0, stream->cuda>>>(plan->original, plan->nodes, copies, records);
    check_launch(stream);
}

void add_mismatches(device_stream *stream, const tree_plan *plan, const tree_record *copies,
                    tree_span records, uint64_t *total)
{
    const unsigned blocks = divide_up(records.count, BLOCK_RECORDS);
    check_records<<<blocks, BLOCK_THREADS, 0, stream->cuda>>>(plan->original, plan->nodes, copies, records,
                                                              total);
    check_launch(stream);
}

/* A warp waits for its slowest lane, so few replicas are spread thinly over many warps. */
unsigned grafting_threads(const device_stream *stream, const tree_batch *batch)
{
    const int64_t warps = (int64_t)stream->processors * GRAFT_WARPS_PER_PROCESSOR;
    return lesser(divide_up(batch->count, warps), 2 * WARP_LANES);
}

void graft(device_stream *stream, const tree_plan *plan, const tree_batch *batch, tree_span steps)
{
    const unsigned threads = grafting_threads(stream, batch);
    graft_replicas<<<divide_up(batch->count, threads), threads, 0, stream->cuda>>>(*plan, *batch, steps);
    check_launch(stream);
}

void graft_genera(device_stream *stream, const tree_plan *plan, const tree_families *families,
                  const tree_batch *batch, const tree_family_scratch *scratch, tree_span steps)
{
    const unsigned threads = grafting_threads(stream, batch);
    graft_new_genera<<<divide_up(batch->count, threads), threads, 0, stream->cuda>>>(*plan, *families, *batch,
                                                                                     *scratch, steps);
    check_launch(stream);
}

void make_tours(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                const tree_batch *batch, const tree_tours *tours, tree_sum *pruned_length)
{
    const bool by_blocks = metric->tips > MAX_TIPS_FOR_ONE_THREAD;
    const unsigned threads = lesser(divide_up(metric->tips, 4 * WARP_LANES) * WARP_LANES, BLOCK_THREADS);
    const unsigned blocks = by_blocks ? batch->count : divide_up(batch->count, threads);
    tour_replicas<<<blocks, threads, 0, stream->cuda>>>(*plan, *metric, *batch, *tours, pruned_length,
                                                        by_blocks);
    check_launch(stream);
}

void measure_sites(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                   const tree_batch *batch, const tree_tours *tours, const tree_sites *sites)
{
    const unsigned blocks = divide_up(sites->items, SITE_BLOCK_THREADS);
    measure_replicas<<<blocks, SITE_BLOCK_THREADS, 0, stream->cuda>>>(*plan, *metric, *batch, *tours, *sites);
    check_launch(stream);
}

void accumulate(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                const tree_batch *batch, tree_sum *grafted_length)
{
    const int64_t items = divide_up(batch->count, TREE_GROUP) * tree_sums_of_group(metric);
    launch_striding(stream, items, accumulate_replicas, *plan, *metric, *batch, items, grafted_length);
}

void list_distances(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                    const tree_batch *batch, tree_span values, float *to)
{
    launch_striding(stream, values.count, fill_distances, *plan, *metric, *batch, values, to);
}

void list_means(device_stream *stream, const tree_plan *plan, const tree_metric *metric, int64_t replicas,
                tree_span pairs, double *to)
{
    launch_striding(stream, pairs.count, fill_means, *plan, *metric, replicas, pairs, to);
}

} // namespace

const tree_backend TREE_ON_CUDA = {
    BYTES_PER_PROCESSOR, MAX_RESIDENT_THREADS, copy,       add_mismatches, graft,     graft_genera,
    make_tours,          measure_sites,        accumulate, list_distances, list_means};
