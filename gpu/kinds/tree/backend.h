/* What a back end of `tree` provides. Every function queues its work on the stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/tree/ops/families.h"
#include "gpu/kinds/tree/ops/sites.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Part of a list, such as the records of all of a batch's copies. It is never empty. */
typedef struct {
    int64_t first;
    int64_t count;
} tree_span;

typedef struct {
    int64_t bytes_per_processor; /* of a batch, beyond which it gains nothing */
    int64_t sites_per_processor; /* that keep it busy, counting each replica's apart */

    /* The copies are the original's records over and over. `copies` is where the first of `records` goes. */
    void (*copy)(device_stream *stream, const tree_plan *plan, tree_record *copies, tree_span records);
    void (*add_mismatches)(device_stream *stream, const tree_plan *plan, const tree_record *copies,
                           tree_span records, uint64_t *total);
    void (*graft)(device_stream *stream, const tree_plan *plan, const tree_batch *batch, tree_span steps);
    void (*graft_genera)(device_stream *stream, const tree_plan *plan, const tree_families *families,
                         const tree_batch *batch, const tree_family_scratch *scratch, tree_span steps);
    void (*make_tours)(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                       const tree_batch *batch, const tree_tours *tours, tree_sum *pruned_length);
    void (*measure_sites)(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                          const tree_batch *batch, const tree_tours *tours, const tree_sites *sites);
    void (*accumulate)(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                       const tree_batch *batch, tree_sum *grafted_length);
    void (*list_distances)(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                           const tree_batch *batch, tree_span values, float *to);
    void (*list_means)(device_stream *stream, const tree_plan *plan, const tree_metric *metric,
                       int64_t replicas, tree_span pairs, double *to);
} tree_backend;

extern const tree_backend TREE_ON_CPU;
extern const tree_backend TREE_ON_CUDA;

const tree_backend *tree_backend_for(const device_stream *stream);

PORTABLE bool tree_records_differ(tree_record one, tree_record other)
{
    return one.parent != other.parent || one.zone != other.zone || one.top != other.top;
}

#ifdef __cplusplus
}
#endif
