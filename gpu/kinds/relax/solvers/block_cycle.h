/*
 * A V-cycle over the blocks of blocks.h. Its grids are regular, so it is quick to set up
 * and to run. But where a block joins two good conductors that a poor one keeps apart, it cannot see that
 * they differ, and each such pair costs cycles.
 */
#pragma once

#include "gpu/kinds/relax/solvers/levels.h"
#include "gpu/kinds/relax/solvers/program.h"
#include "gpu/kinds/relax/solvers/smoother.h"

typedef struct {
    relax_level levels[MAX_LEVELS];
    smoother smoothers[MAX_LEVELS];
    int count;
    int first_listed; /* the levels from this one on are not fused, and are run by the program */
    task_program listed;
} block_cycle;

void block_cycle_open(block_cycle *self, relax_problem *problem, const smoother *finest);
void block_cycle_close(block_cycle *self);

/* From the finest smoother's residual to its correction. */
void block_cycle_run(const block_cycle *self, relax_problem *problem);
