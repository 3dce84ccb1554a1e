/* What an operation is handed for one cell of its task's range. */
#pragma once

#include "gpu/kinds/relax/ops/stencil.h"
#include "gpu/kinds/relax/ops/task.h"

typedef struct {
    const relax_task *task;
    int phase;
    grid_cell cell;
    int64_t index; /* of the cell in the range */
    bool is_inner; /* it is known to be, as is_inner_in_range defines that */
    relax_reduction *reduction;
} cell_visit;

/* Whether it touches no edge of the range. Where that is of blocks, all the block's cells are then inner
 * ones. */
PORTABLE bool is_inner_in_range(const relax_task *task, grid_cell cell)
{
    relax_level level = task->level;
    level.shape = task->range;
    return is_inner_cell(&level, cell);
}

/* For a task whose range is a wall: the cell beside the face that is visited. */
PORTABLE grid_cell cell_at_wall(cell_visit at)
{
    const int axis = at.task->wall.axis;
    return moved_to(at.cell, axis, at.task->wall.side == 0 ? 0 : at.task->level.shape.cells[axis] - 1);
}
