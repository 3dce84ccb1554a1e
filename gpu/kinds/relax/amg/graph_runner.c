#include "gpu/kinds/relax/amg/graph_runner.h"

static const graph_backend *const BACKENDS[DEVICE_BACKENDS] = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = &GRAPH_ON_CUDA,
#endif
    [BACKEND_CPU] = &GRAPH_ON_CPU,
};

graph_runner graph_runner_open(device_stream *stream)
{
    return (graph_runner){stream, BACKENDS[stream->owner->type],
                          device_allocate(stream, sizeof(graph_reduction)),
                          device_allocate(stream, sizeof(reduction_scratch))};
}

void graph_runner_close(const graph_runner *self)
{
    device_release(self->stream, self->reduction);
    device_release(self->stream, self->scratch);
}

bool graph_runner_is_ok(const graph_runner *self)
{
    return self->stream->fault.code == FAIL_NONE;
}

void graph_run(const graph_runner *self, graph_operation operation, graph_task task)
{
    task.scratch = self->scratch;
    if (graph_runner_is_ok(self) && (task.count > 0 || task.reduction != NULL)) {
        self->backend->run(self->stream, operation, &task);
    }
}

graph_reduction graph_reduce(const graph_runner *self, graph_operation operation, graph_task task)
{
    task.reduction = self->reduction;
    graph_run(self, operation, task);
    graph_reduction reduction;
    const bool is_read =
        graph_runner_is_ok(self) && device_read(self->stream, &reduction, self->reduction, sizeof reduction);
    return is_read ? reduction : (graph_reduction){{0}, 0};
}

void graph_scan(const graph_runner *self, int *numbers, int64_t count)
{
    if (graph_runner_is_ok(self)) {
        self->backend->scan(self->stream, numbers, count);
    }
}

void *graph_allocate(const graph_runner *self, int64_t count, size_t size)
{
    return device_allocate(self->stream, (size_t)(count + 1) * size);
}

graph graph_allocate_nodes(const graph_runner *self, int nodes)
{
    return (graph){.nodes = nodes,
                   .first_link = graph_allocate(self, nodes, sizeof(int)),
                   .leaks = graph_allocate(self, nodes, sizeof(float)),
                   .diagonals = graph_allocate(self, nodes, sizeof(float))};
}

void graph_release(const graph_runner *self, graph network)
{
    device_release(self->stream, network.first_link);
    device_release(self->stream, network.links);
    device_release(self->stream, network.leaks);
    device_release(self->stream, network.diagonals);
}

void grouping_release(const graph_runner *self, grouping groups)
{
    device_release(self->stream, groups.parents);
    device_release(self->stream, groups.first_member);
    device_release(self->stream, groups.members);
}
