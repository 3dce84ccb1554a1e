/*
 * A block is a run of consecutive values of an array, padding included, whatever rows it crosses. Here are
 * the instructions that need to know where its cells are.
 */
#pragma once

#include "gpu/kinds/evolve/cpu/kernels.h"
#include "gpu/kinds/evolve/ops/task.h"

#define block_locate IN_PRECISION(evolve_block_locate)
#define block_leaf IN_PRECISION(evolve_block_leaf)
#define block_store IN_PRECISION(evolve_block_store)
#define block_is_finite IN_PRECISION(evolve_block_is_finite)

/* The part of a block that is in one row. */
typedef struct {
    grid_cell first;
    int lane;    /* of that cell */
    int cells;   /* may be 0 */
    int padding; /* the lanes after them */
} row_part;

typedef struct {
    const evolve_task *task;
    int64_t first; /* its index in an array */
    int values;
    int chunks;
    grid_cell lowest; /* bounds on its cells */
    grid_cell highest;
    int part_count;
    row_part parts[BLOCK_VALUES];
} cell_block;

/* `first` is a multiple of BLOCK_VALUES. */
void block_locate(cell_block *block, const evolve_task *task, int64_t first);

/* The values of a leaf that differs from cell to cell. They are in `spare`, or in an array of the task. */
const real *block_leaf(const cell_block *block, const evolve_instruction *leaf, real *spare);

void block_store(const cell_block *block, int array, block_operand stored);

bool block_is_finite(const cell_block *block, block_operand checked);
