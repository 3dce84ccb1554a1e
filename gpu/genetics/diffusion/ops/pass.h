/* One solve of a program at one resolution, and what the threads of one of its passes share. */
#pragma once

#include "protocol/genetics/diffusion/program.h"

#include <assert.h>

/*
 * Mass moves between neighbouring nodes at rates that give a frequency the diffusion's mean and variance.
 * With M chromosomes, a mean change b and d = 1 / M + viscosity * |b|, it rises at drift_up * d + push_up * b
 * and falls at drift_down * d - push_down * b. These are central differences, so a rate may be negative.
 * The viscosity damps the ripples that follow from that. Like the other errors, it falls as the square of the
 * spacing, so extrapolation removes it.
 */
typedef struct __attribute__((aligned(16))) {
    double frequency;
    double heterozygosity; /* x (1 - x) */
    double viscosity;
    double drift_up;
    double drift_down;
    double push_up;
    double push_down;
    double log_frequency;
    double log_complement;
} grid_node;

/* The pointers are to the device's memory. */
typedef struct {
    const stage *stages;
    const instruction *instructions;
    int instruction_count;
    int resolution;
    grid_spacing spacing;
    int table_nodes;
    int max_masses;
    const double *log_factorials; /* up to the largest sample's */
    double *workspace;            /* the table of nodes, and then three arrays */
    double *spectrum;
} diffusion_solve;

static_assert(sizeof(grid_node) == DOUBLES_A_NODE * sizeof(double), "the workspace has no other room for it");

PORTABLE int table_doubles(const diffusion_solve *solve)
{
    return solve->table_nodes * DOUBLES_A_NODE;
}

typedef struct {
    const grid_node *nodes;
    int extent;
    int stride;
    int lines;
    uint64_t per_extent; /* 2^64 / extent, rounded up, to divide by */
} axis_view;

/* A deme_forces, times half of a time step. */
typedef struct {
    double generations; /* of that half */
    double drift;
    double selection;
    double dominance;
    double immigration; /* in all */
    double migration[MAX_DEMES_AT_ONCE];
} step_forces;

typedef struct {
    const diffusion_solve *solve;
    const stage *current;
    grid_node *table;
    double *masses;
    double *next;   /* the change in a time step, or the masses after another stage */
    double *ratios; /* of Gaussian elimination */
    int mass_count;
    int grid_masses; /* for each cell of the samples' axes */
    int axis_count;
    axis_view axes[MAX_FOLLOWED];
    step_forces forces[FINEST][MAX_DEMES_AT_ONCE]; /* by the part of a time step, and the axis */
} diffusion_pass;

/* The two parts of the workspace may be copies. */
PORTABLE void pass_begin_stage(diffusion_pass *pass, const diffusion_solve *solve, const stage *current,
                               double *table, double *arrays)
{
    pass->solve = solve;
    pass->current = current;
    pass->table = (grid_node *)table;
    pass->masses = arrays + (int64_t)solve->max_masses * current->array;
    pass->next = arrays + (int64_t)solve->max_masses * (1 - current->array);
    pass->ratios = arrays + (int64_t)solve->max_masses * 2;
    pass->axis_count = current->axis_count;
    int stride = 1;
    for (int axis = current->axis_count - 1; axis >= 0; axis--) {
        pass->axes[axis].nodes = pass->table + current->axes[axis].first_node;
        pass->axes[axis].extent = grid_nodes(current->axes[axis], solve->resolution);
        pass->axes[axis].stride = stride;
        stride *= pass->axes[axis].extent;
    }
    pass->grid_masses = stride;
    pass->mass_count = stride * current->sampled_cells;
    for (int axis = 0; axis < current->axis_count; axis++) {
        pass->axes[axis].lines = pass->mass_count / pass->axes[axis].extent;
        pass->axes[axis].per_extent = UINT64_MAX / (uint64_t)pass->axes[axis].extent + 1;
    }
}

PORTABLE step_forces forces_during(const deme_forces *deme, int axis_count, double age, double generations)
{
    step_forces forces;
    forces.generations = generations;
    forces.drift = generations / size_at_age(deme->size, age);
    forces.selection = generations * deme->selection;
    forces.dominance = generations * deme->dominance;
    forces.immigration = 0;
    UNROLL
    for (int from = 0; from < MAX_DEMES_AT_ONCE; from++) {
        forces.migration[from] = from < axis_count ? generations * deme->migration[from] : 0;
        forces.immigration += forces.migration[from];
    }
    return forces;
}

/* Sets one axis's forces for a part of a time step, as they are at its middle. The oldest part is 0. */
PORTABLE void pass_begin_step(diffusion_pass *pass, const stage *current, const instruction *step,
                              int resolution, int part, int axis)
{
    const double generations = step->generations / resolution;
    const double age = step->age + generations * (resolution - part - 0.5);
    pass->forces[part][axis] =
        forces_during(&current->forces[axis], current->axis_count, age, generations / 2);
}

PORTABLE int place_along(const axis_view *axis, int index)
{
    return (int)((unsigned)index / (unsigned)axis->stride % (unsigned)axis->extent);
}

/* The index of the first mass of a line along an axis. Neighbouring lines are neighbours in memory. */
PORTABLE int line_start(int line, int stride, int extent)
{
    const int slower = (int)((unsigned)line / (unsigned)stride);
    return slower * stride * (extent - 1) + line;
}
