/* Writes a program's instructions for one cell, as a line of C++ each. Instruction 7 makes `v7`. */
#pragma once

#include "gpu/kinds/evolve/ops/program.h"

#include <stdio.h>

/* Writes a load or a random number as an expression, and a store or a check as a statement without its end.
 */
typedef void access_writer(FILE *out, const evolve_instruction *access, int position, const void *context);

/* The lines may name `common`, a program_arguments, and also `cell`, `step` and `time`. */
typedef struct {
    int indent;
    int first_number; /* in the arguments, of those that this program passes there */
    access_writer *write_access;
    const void *context;
} program_style;

void write_instructions(FILE *out, const evolve_program *program, const program_style *style);

/* Appends the numbers that a program takes from the arguments, as far as there is room. Returns the new
 * count. */
int list_passed_numbers(const evolve_program *program, double *numbers, int count);
