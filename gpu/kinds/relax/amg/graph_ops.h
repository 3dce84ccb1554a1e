/* Any graph task's work on one item. */
#pragma once

#include "gpu/kinds/relax/amg/coarsening_ops.h"
#include "gpu/kinds/relax/amg/cycle_ops.h"
#include "gpu/kinds/relax/amg/dense_ops.h"

/* `operation` is the task's own, as a constant, so that only its code is left. */
PORTABLE void perform_on_graph(graph_operation operation, const graph_task *task, int item,
                               graph_reduction *reduction)
{
    switch (operation) {
#define X(listed, name)   \
    case listed:          \
        name(task, item); \
        break;
        PLAIN_GRAPH_OPERATIONS(X)
#undef X
#define X(listed, name)              \
    case listed:                     \
        name(task, item, reduction); \
        break;
        REDUCING_GRAPH_OPERATIONS(X)
#undef X
    }
}
