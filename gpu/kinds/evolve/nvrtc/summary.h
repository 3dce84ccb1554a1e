/* What a program reads, writes and costs, which is all that a plan for the GPU needs to know of it. */
#pragma once

#include "gpu/kinds/evolve/ops/program.h"

typedef struct {
    bool is_loaded;
    bool is_stored;
    int reach[AXES];  /* the furthest neighbour that is loaded, in either direction */
    bool has_corners; /* some neighbour is off more than one axis */
} array_use;

typedef struct {
    const evolve_program *program;
    array_use arrays[EVOLVE_ARRAYS];
    int loaded_arrays;
    int stored_arrays;
    int loads;
    int calls;  /* the instructions that the interpreter runs a cell at a time */
    int weight; /* about the machine instructions for a cell, without its loads and stores */
} program_summary;

void summarise_program(const evolve_program *program, program_summary *summary);
