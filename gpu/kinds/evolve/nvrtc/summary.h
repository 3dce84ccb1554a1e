/* What a program reads, writes and costs, which is all that a plan for the GPU needs to know of it. */
#pragma once

#include "gpu/kinds/evolve/model/model.h"

enum {
    DRAW_WEIGHT = 16 /* a quarter of a Philox block */
};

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
    int draws;  /* of random numbers */
    int calls;  /* the instructions that the interpreter runs a cell at a time */
    int weight; /* about the machine instructions for a cell, without its loads and stores */

    /* Parts of that weight. */
    int fixed_weight;   /* which is the same at every step */
    int uniform_weight; /* which changes, but is the same in every cell */
    int fixed_values;   /* that the first part hands to the rest, for each cell */
} program_summary;

/* Whether an array, with its ghosts, is the same at every step. */
bool is_fixed_array(const evolve_model *model, int array);

void summarise_program(const evolve_model *model, const evolve_program *program, program_summary *summary);
