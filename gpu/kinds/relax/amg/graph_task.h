/* A graph task is one operation on each of `count` items, in any order. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/relax/amg/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* coarsening_ops.h, cycle_ops.h and dense_ops.h have the work on one item. */
#define PLAIN_GRAPH_OPERATIONS(X)             \
    X(GRAPH_START_PAIRING, start_pairing)     \
    X(GRAPH_CHOOSE_PARTNER, choose_partner)   \
    X(GRAPH_ACCEPT_PARTNER, accept_partner)   \
    X(GRAPH_FIND_PARENT, find_parent)         \
    X(GRAPH_FOLLOW_PARENT, follow_parent)     \
    X(GRAPH_COUNT_MEMBER, count_member)       \
    X(GRAPH_LIST_MEMBER, list_member)         \
    X(GRAPH_SORT_MEMBERS, sort_members)       \
    X(GRAPH_COUNT_ROOM, count_room)           \
    X(GRAPH_COPY_LINKS, copy_links)           \
    X(GRAPH_BEGIN_CYCLE, begin_cycle)         \
    X(GRAPH_RESIDUAL, store_node_residual)    \
    X(GRAPH_RESTRICT, restrict_to_node)       \
    X(GRAPH_PROLONG, prolong_to_node)         \
    X(GRAPH_SMOOTH, smooth_node)              \
    X(GRAPH_SOLVE_NODE, solve_node)           \
    X(GRAPH_UPDATE_RHS, update_rhs)           \
    X(GRAPH_COMBINE_STEPS, combine_steps)     \
    X(GRAPH_SUM_MEMBERS, sum_members)         \
    X(GRAPH_DENSE_FILL, dense_fill)           \
    X(GRAPH_DENSE_ELIMINATE, dense_eliminate) \
    X(GRAPH_DENSE_FORWARD, dense_forward)     \
    X(GRAPH_DENSE_BACKWARD, dense_backward)

#define REDUCING_GRAPH_OPERATIONS(X)          \
    X(GRAPH_FIND_LEADER, find_leader)         \
    X(GRAPH_MERGE_LINKS, merge_links)         \
    X(GRAPH_MEASURE_FIRST, measure_first)     \
    X(GRAPH_MEASURE_SECOND, measure_second)   \
    X(GRAPH_FIND_PIECE_MEAN, find_piece_mean) \
    X(GRAPH_DENSE_PIVOT, dense_pivot)

#define GRAPH_OPERATIONS(X) PLAIN_GRAPH_OPERATIONS(X) REDUCING_GRAPH_OPERATIONS(X)

typedef enum {
#define X(operation, name) operation,
    GRAPH_OPERATIONS(X)
#undef X
} graph_operation;

/* What a task adds up over its items, in an order that depends on nothing but their count. */
typedef struct {
    double sums[3];
    double extreme; /* the value of the largest magnitude */
} graph_reduction;

enum {
    MAX_GRAPH_REDUCTION_PARTS = 1024
};

/* Where the parts of a reduction wait to be added up. */
typedef struct {
    graph_reduction parts[MAX_GRAPH_REDUCTION_PARTS];
    unsigned finished; /* of a GPU's blocks; 0 between tasks */
} reduction_scratch;

/* What is known of each node while a level is being paired up. */
typedef struct {
    float *weights;
    uint32_t
        *keys; /* its place, such that the best partner on a uniform grid differs in the last bit alone */
} node_traits;

typedef struct {
    node_traits traits;
    double max_loss;
    bool is_first; /* of its level: only then are the weights found, and nodes left out */
    int *partners;
    int *choices; /* and then each node's leader, which stands for its group */
    int *numbers; /* 1 for a leader, and after a scan its group's number */
} pairing;

typedef struct {
    graph coarse;
    node_traits fine_traits;
    node_traits coarse_traits;
    int *first_room; /* of each group in `room`, which can hold all its members' links */
    graph_link *room;
} merging;

/* Of one level. Each step of the K-cycle finds a correction: first `solution`, then `second`. */
typedef struct {
    double *rhs;
    double *solution;
    double *second;
    double *spare;
    graph_reduction *steps; /* the reductions of the two */
} level_vectors;

/* A graph's equations, solved by elimination. See dense_ops.h. */
typedef struct {
    double *matrix;
    graph_reduction *pivots;
    int step;
} dense_factors;

typedef struct {
    int count;
    graph network;
    grouping groups;
    graph_reduction *reduction;
    reduction_scratch *scratch;
    union {
        pairing pairs;
        merging merge;
        int *counters;
        const int *later_parents;
        struct {
            level_vectors own;
            level_vectors coarse;
            const float *coarse_diagonals;
            double *from; /* of a sweep */
            double *to;
            double omega;
            bool has_second_step;
            dense_factors dense;
        } vectors;
    };
} graph_task;

PORTABLE void graph_reduction_add(graph_reduction *total, graph_reduction part)
{
    UNROLL
    for (int k = 0; k < 3; k++) {
        total->sums[k] += part.sums[k];
    }
    total->extreme = fabs(part.extreme) > fabs(total->extreme) ? part.extreme : total->extreme;
}

/* Both queue their work on the stream. */
typedef struct {
    void (*run)(device_stream *stream, graph_operation operation, const graph_task *task);

    /* Replaces each of `count` numbers by the sum of those before it. */
    void (*scan)(device_stream *stream, int *numbers, int64_t count);
} graph_backend;

extern const graph_backend GRAPH_ON_CPU;
extern const graph_backend GRAPH_ON_CUDA;

#ifdef __cplusplus
}
#endif
