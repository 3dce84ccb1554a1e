/* Any task's work on one cell of its range. */
#pragma once

#include "gpu/kinds/relax/ops/aggregate_ops.h"
#include "gpu/kinds/relax/ops/conjugate_ops.h"
#include "gpu/kinds/relax/ops/medium_ops.h"
#include "gpu/kinds/relax/ops/report_ops.h"
#include "gpu/kinds/relax/ops/solver_ops.h"

/* `operation` is the task's own, as a constant, so that only its code is left. */
PORTABLE void perform(task_operation operation, const relax_task *task, int phase, grid_cell cell,
                      bool is_inner, relax_reduction *reduction)
{
    const cell_visit at = {task, phase, cell, shape_index(task->range, cell), is_inner, reduction};
    switch (operation) {
#define X(listed, name)     \
    case listed:            \
        perform_##name(at); \
        break;
        ALL_OPERATIONS(X)
#undef X
    }
}
