/* A job's equations, lowered to programs. It is all on the host, and does not change during a run. */
#pragma once

#include "gpu/kinds/evolve/ops/task.h"

enum {
    EVOLVE_MAX_STAGES = 4 * (EVOLVE_MAX_FIELDS + 1),
    EVOLVE_MAX_PROGRAMS = EVOLVE_MAX_STAGES + EVOLVE_MAX_MEASURES + EVOLVE_MAX_FIELDS * (2 + 2 * AXES)
};

typedef struct {
    evolve_wall rule; /* but for its `values` */
    bool has_values;  /* g varies along the wall, or with time */

    /* Stores g, when it is run on the shape_of_wall. NULL for a number or a file. */
    const evolve_program *program;
    bool names_time; /* so the values must be made anew for each stage, at its time */
} model_wall;

typedef struct {
    bool is_advanced; /* by a `rate` or a `next` */
    model_wall walls[AXES][2];
    const evolve_program *initial; /* NULL for a file, or a `value` field */
    const evolve_program *value;   /* for results; it needs the earlier fields' to have run. Or NULL */
} model_field;

typedef struct {
    grid_box box; /* all fields are periodic where it is; their other walls are their own */
    bool is_single;
    double dt;
    uint64_t steps;
    uint64_t steps_between_records; /* `steps` if nothing is recorded */

    model_field fields[EVOLVE_MAX_FIELDS];
    int field_count;

    /*
     * A step runs these in order, each on the whole grid, and then swaps COPY_NOW and COPY_NEXT of the fields
     * that are advanced. Only those, and the fixed fields, are carried to the next step or seen by results.
     */
    const evolve_program *stages[EVOLVE_MAX_STAGES];
    int stage_count;

    const evolve_program *measures[EVOLVE_MAX_MEASURES];
    int measure_count;

    bool has_array[EVOLVE_ARRAYS];
    evolve_program programs[EVOLVE_MAX_PROGRAMS]; /* all of the above */
    int program_count;
} evolve_model;

/*
 * The wall, as 2 * axis + side, if a load is of the cell across one face, and g is the same all over that
 * wall; else -1. Beyond it the load needs only one number more than the array.
 */
static inline int plain_wall_of(const evolve_model *model, const evolve_instruction *load)
{
    int wall = -1;
    int distance = 0;
    for (int axis = 0; axis < AXES; axis++) {
        distance += load->offset[axis] * load->offset[axis];
        wall = load->offset[axis] != 0 ? 2 * axis + (load->offset[axis] > 0) : wall;
    }
    return distance == 1 && !model->fields[field_of(load->index)].walls[wall / 2][wall % 2].has_values ? wall
                                                                                                       : -1;
}

/* Ends a step: what it wrote becomes the present. */
static inline void evolve_swap_copies(const evolve_model *model, evolve_task *task)
{
    for (int field = 0; field < model->field_count; field++) {
        if (model->fields[field].is_advanced) {
            void *const before = task->arrays[array_of(field, COPY_NOW)];
            task->arrays[array_of(field, COPY_NOW)] = task->arrays[array_of(field, COPY_NEXT)];
            task->arrays[array_of(field, COPY_NEXT)] = before;
        }
    }
}
