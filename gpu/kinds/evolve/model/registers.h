/* Gives a program's values as few registers as its order allows. */
#pragma once

#include "gpu/kinds/evolve/ops/program.h"

enum {
    NO_REGISTER = -1
};

/*
 * Sets each instruction's register, which may be that of an operand, and returns how many there are. A store
 * or a check has NO_REGISTER.
 *
 * `run_at` may be NULL. Otherwise it has, for each instruction, the one with which it is run: itself, or a
 * later one that absorbs it, or -1 if it is run apart from the rest. Only the first sort gets a register.
 */
int assign_registers(const evolve_program *program, const int *run_at, int *registers);
