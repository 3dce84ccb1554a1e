/*
 * The coarse part of a V-cycle over the blocks of blocks.h. Its grids are regular, so it is quick to set up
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
    void *residuals[MAX_LEVELS];
    int count;
    int first_listed; /* the levels from this one on are not fused, and are run by the program */
    task_program listed;
} block_cycle;

/* The finest level is smoothed by the caller. */
void block_cycle_open(block_cycle *self, relax_problem *problem, const smoother *finest);
void block_cycle_close(block_cycle *self);

/* Puts the finest level's correction plus that of the coarser ones where its smoother wants it. */
void block_cycle_correct(const block_cycle *self, relax_problem *problem);
