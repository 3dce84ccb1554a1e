/* Runs graph tasks on a stream. After a fault of the stream nothing more is run, and sums are 0. */
#pragma once

#include "gpu/kinds/relax/amg/graph_task.h"

typedef struct {
    device_stream *stream;
    const graph_backend *backend;
    graph_reduction *reduction;
    reduction_scratch *scratch;
} graph_runner;

graph_runner graph_runner_open(device_stream *stream);
void graph_runner_close(const graph_runner *self);

bool graph_runner_is_ok(const graph_runner *self);

/* A reduction is left on the device, where the task says. */
void graph_run(const graph_runner *self, graph_operation operation, graph_task task);

/* Waits for the task's reduction. */
graph_reduction graph_reduce(const graph_runner *self, graph_operation operation, graph_task task);

void graph_scan(const graph_runner *self, int *numbers, int64_t count);

/* Zeroed, or NULL after a fault. There is one item more than asked for, as a scan needs. */
void *graph_allocate(const graph_runner *self, int64_t count, size_t size);

/* All but the links, whose count is known later. */
graph graph_allocate_nodes(const graph_runner *self, int nodes);
void graph_release(const graph_runner *self, graph network);
void grouping_release(const graph_runner *self, grouping groups);
