/* Graph tasks on the CPU. Items are cut into parts by their count alone, so sums do not depend on the
 * threads. */
#include "gpu/kinds/relax/amg/graph_ops.h"

enum {
    PART_ITEMS = 8192 /* the least that is worth a thread */
};

/* The task is a copy, so that the compiler knows that no store changes it. */
PORTABLE graph_reduction perform_part(graph_operation operation, graph_task task, int first, int end)
{
    graph_reduction reduction = {{0}, 0};
    for (int item = first; item < end; item++) {
        perform_on_graph(operation, &task, item, &reduction);
    }
    return reduction;
}

#define X(operation, name)                                                                     \
    WITH_FMA static graph_reduction part_of_##name(const graph_task *task, int first, int end) \
    {                                                                                          \
        return perform_part(operation, *task, first, end);                                     \
    }
GRAPH_OPERATIONS(X)
#undef X

static graph_reduction run_part(graph_operation wanted, const graph_task *task, int64_t part, int64_t parts)
{
    const int first = (int)(task->count * part / parts);
    const int end = (int)(task->count * (part + 1) / parts);
    switch (wanted) {
#define X(operation, name) \
    case operation:        \
        return part_of_##name(task, first, end);
        GRAPH_OPERATIONS(X)
#undef X
    }
    return (graph_reduction){{0}, 0};
}

static void run(device_stream *stream, graph_operation operation, const graph_task *task)
{
    const int64_t parts = lesser(divide_up(task->count, PART_ITEMS), MAX_GRAPH_REDUCTION_PARTS);
#pragma omp parallel for num_threads(stream->processors) if (parts > 1)
    for (int64_t part = 0; part < parts; part++) {
        task->scratch->parts[part] = run_part(operation, task, part, parts);
    }
    if (task->reduction != NULL) {
        *task->reduction = (graph_reduction){{0}, 0};
        for (int64_t part = 0; part < parts; part++) {
            graph_reduction_add(task->reduction, task->scratch->parts[part]);
        }
    }
}

static void scan(device_stream *stream, int *numbers, int64_t count)
{
    (void)stream;
    int sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const int number = numbers[i];
        numbers[i] = sum;
        sum += number;
    }
}

const graph_backend GRAPH_ON_CPU = {run, scan};
