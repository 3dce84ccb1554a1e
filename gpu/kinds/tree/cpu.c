/* The CPU back end of `tree`: loops that spread the work of ops/ over threads. */
#include "gpu/kinds/tree/backend.h"

enum {
    CHUNK_RECORDS = 1 << 12,
    SITES_PER_CORE = 4,
    CACHE_BYTES = 1 << 20 /* of a core, in which its replicas stay from the copy to the last graft */
};

/* The records from `first` on that lie in one copy, and before `end`. */
static int64_t rest_of_copy(const tree_plan *plan, int64_t first, int64_t end)
{
    return lesser(plan->nodes - first % plan->nodes, end - first);
}

static void copy(device_stream *stream, const tree_plan *plan, tree_record *copies, tree_span records)
{
    const int64_t last = records.first + records.count;
#pragma omp parallel for num_threads(stream->processors)
    for (int64_t chunk = records.first; chunk < last; chunk += CHUNK_RECORDS) {
        const int64_t end = lesser(chunk + CHUNK_RECORDS, last);
        for (int64_t first = chunk, count = 0; first < end; first += count) {
            count = rest_of_copy(plan, first, end);
            memcpy(copies + (first - records.first), plan->original + first % plan->nodes,
                   (size_t)count * sizeof *copies);
        }
    }
}

static uint64_t count_mismatches(const tree_record *copied, const tree_record *original, int64_t count)
{
    uint64_t mismatches = 0;
    if (memcmp(copied, original, (size_t)count * sizeof *copied) != 0) {
        for (int64_t i = 0; i < count; i++) {
            mismatches += tree_records_differ(copied[i], original[i]);
        }
    }
    return mismatches;
}

static void add_mismatches(device_stream *stream, const tree_plan *plan, const tree_record *copies,
                           tree_span records, uint64_t *total)
{
    const int64_t last = records.first + records.count;
    uint64_t mismatches = 0;
#pragma omp parallel for num_threads(stream->processors) reduction(+ : mismatches)
    for (int64_t chunk = records.first; chunk < last; chunk += CHUNK_RECORDS) {
        const int64_t end = lesser(chunk + CHUNK_RECORDS, last);
        for (int64_t first = chunk, count = 0; first < end; first += count) {
            count = rest_of_copy(plan, first, end);
            mismatches += count_mismatches(copies + (first - records.first),
                                           plan->original + first % plan->nodes, count);
        }
    }
    *total += mismatches;
}

static void graft(device_stream *stream, const tree_plan *plan, const tree_batch *batch, tree_span steps)
{
#pragma omp parallel for num_threads(stream->processors)
    for (int64_t index = 0; index < batch->count; index++) {
        tree_graft_steps(plan, batch, index, (uint32_t)steps.first, (uint32_t)(steps.first + steps.count));
    }
}

static void graft_genera(device_stream *stream, const tree_plan *plan, const tree_families *families,
                         const tree_batch *batch, const tree_family_scratch *scratch, tree_span steps)
{
#pragma omp parallel for num_threads(stream->processors)
    for (int64_t index = 0; index < batch->count; index++) {
        tree_family_steps(plan, families, batch, scratch, index, (uint32_t)steps.first,
                          (uint32_t)(steps.first + steps.count));
    }
}

static void make_tours(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                       const tree_batch *batch, const tree_tours *tours, tree_sum *pruned_length)
{
#pragma omp parallel for num_threads(stream->processors)
    for (int64_t index = 0; index < batch->count; index++) {
        tree_make_tour((tree_team){.lanes = 1}, plan, metric, batch, tours, index, pruned_length);
    }
}

static void measure_sites(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                          const tree_batch *batch, const tree_tours *tours, const tree_sites *sites)
{
#pragma omp parallel for num_threads(stream->processors) schedule(dynamic)
    for (int64_t item = 0; item < sites->items; item++) {
        tree_measure_site(plan, metric, batch, tours, sites, item);
    }
}

/* A thread takes a group's length, or its pairs with one later tip. */
static void accumulate(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                       const tree_batch *batch, tree_sum *grafted_length)
{
    const int64_t rows = 1 + (metric->distances != NULL ? metric->tips - metric->fixed_tips : 0);
#pragma omp parallel for num_threads(stream->processors) schedule(static, 1)
    for (int64_t item = 0; item < divide_up(batch->count, TREE_GROUP) * rows; item++) {
        const int64_t group = item / rows;
        if (item % rows == 0) {
            tree_accumulate_length(plan, metric, batch, group, grafted_length);
            continue;
        }
        for (tree_pair pair = {0, metric->fixed_tips + item % rows - 1}; pair.earlier < pair.later;
             pair.earlier++) {
            tree_accumulate_pair(plan, metric, batch, group, pair);
        }
    }
}

static void list_distances(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                           const tree_batch *batch, tree_span values, float *to)
{
#pragma omp parallel for num_threads(stream->processors)
    for (int64_t i = 0; i < values.count; i++) {
        to[i] = tree_distance_at(plan, metric, batch, values.first + i);
    }
}

static void list_means(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                       int64_t replicas, tree_span pairs, double *to)
{
#pragma omp parallel for num_threads(stream->processors)
    for (int64_t i = 0; i < pairs.count; i++) {
        to[i] = tree_mean_at(plan, metric, replicas, pairs.first + i);
    }
}

const tree_backend TREE_ON_CPU = {
    .bytes_per_processor = CACHE_BYTES,
    .sites_per_processor = SITES_PER_CORE,
    .copy = copy,
    .add_mismatches = add_mismatches,
    .graft = graft,
    .graft_genera = graft_genera,
    .make_tours = make_tours,
    .measure_sites = measure_sites,
    .accumulate = accumulate,
    .list_distances = list_distances,
    .list_means = list_means,
};
