/*
 * The solution of one model's diffusion, as a list of instructions that either back end can follow.
 *
 * The state is an array of masses: the expected number of mutations at each node of a grid of frequencies,
 * with an axis for each deme that is followed. Each sample that has been taken is a slower axis, whose index
 * is its count of derived copies. A program is run at three resolutions, which divide each interval of its
 * grids and each of its time steps into 2, 3 and 4, and the three spectra are extrapolated to the limit.
 */
#pragma once

#include "protocol/base/portable.h"
#include "protocol/base/reproducible.h"

enum {
    MAX_DEMES_AT_ONCE = 5,
    MAX_FOLLOWED = 2 * MAX_DEMES_AT_ONCE, /* in the instant when demes replace their ancestors */
    COARSEST = 2,
    FINEST = 4,
    RESOLUTIONS = FINEST - COARSEST + 1
};

/* The frequencies along one axis. */
typedef struct {
    int intervals;  /* before they are divided */
    int first_node; /* in the program's table of nodes */
} frequency_grid;

/*
 * The node at a share u of an axis has the frequency top * x, where
 * x / (1 - x) = bias * (tan(u pi / 2) * cosh(stretch * u) / cosh(stretch * (1 - u)))^2.
 */
typedef struct {
    double top;
    double stretch;
    double bias;
    double viscosity; /* see grid_node */
} grid_spacing;

/* A deme has (recent + slope * age) * exp(growth * age) chromosomes, `age` generations before a stage's end.
 */
typedef struct {
    double recent;
    double slope;
    double growth;
} size_curve;

/* A frequency x changes by x (1 - x) (selection + dominance * x) in a generation, and by migration. */
typedef struct {
    size_curve size;
    double selection;
    double dominance;
    double migration[MAX_DEMES_AT_ONCE]; /* the share of parents from the deme of each axis */
} deme_forces;

typedef enum {
    STAGE_GRID,        /* fills in the nodes of a grid */
    STAGE_EQUILIBRIUM, /* starts the only axis */
    STAGE_EVOLVE,      /* drift, selection, migration and mutation */
    STAGE_MIX,         /* a deme's frequency becomes a weighted mean: a split, an admixture or a pulse */
    STAGE_SAMPLE,      /* adds the slowest axis. A sample of none only sums over a deme */
    STAGE_OUTPUT       /* copies the samples' axes out, in the spectrum's order */
} stage_type;

enum {
    NEW_AXIS = -1
};

typedef struct {
    int axis; /* that it replaces; or NEW_AXIS, which becomes the slowest of the demes' */
    frequency_grid grid;
    double shares[MAX_FOLLOWED];
} mix_stage;

typedef struct {
    int axis;
    int chromosomes;
    bool keeps_axis;
} sample_stage;

/* For each axis of the spectrum. */
typedef struct {
    int axis_count;
    int extents[MAX_DEMES_AT_ONCE];
    int strides[MAX_DEMES_AT_ONCE]; /* among the masses */
} output_stage;

typedef struct {
    stage_type type;

    /* The masses before it. */
    int array;         /* which of two holds them; mixing and sampling move them to the other */
    int sampled_cells; /* of the samples' axes together */
    int axis_count;
    frequency_grid axes[MAX_FOLLOWED]; /* the slowest first */

    union {
        frequency_grid grid;
        deme_forces forces[MAX_DEMES_AT_ONCE]; /* by axis */
        mix_stage mix;
        sample_stage sample;
        output_stage output;
    };
} stage;

/* A stage, or one time step of a STAGE_EVOLVE. */
typedef struct {
    int stage;
    double age; /* of the step's recent end */
    double generations;
} instruction;

typedef struct {
    stage *stages;
    int stage_count;
    instruction *instructions;
    int instruction_count;
    grid_spacing spacing;
    int table_nodes;
    int max_masses[RESOLUTIONS];
} diffusion_program;

/* A solve works in a table of nodes, followed by arrays of masses. */
enum {
    DOUBLES_A_NODE = 10, /* an odd count of pairs, so that neighbours are in different banks of a GPU */
    ARRAYS = 3
};

/* It is even, so that the next workspace's table is aligned too. */
PORTABLE int64_t workspace_doubles(int table_nodes, int max_masses)
{
    return (int64_t)table_nodes * DOUBLES_A_NODE + 2 * divide_up((int64_t)max_masses * ARRAYS, 2);
}

PORTABLE double size_at_age(size_curve size, double age)
{
    const double linear = size.recent + size.slope * age;
    return size.growth == 0 ? linear : linear * REPRODUCIBLE(exp)(size.growth * age);
}

PORTABLE int grid_nodes(frequency_grid grid, int resolution)
{
    return grid.intervals * resolution + 1;
}

/* A double, since a stage may prove too large to count in an int. */
PORTABLE double stage_masses(const stage *self, int resolution)
{
    double masses = self->sampled_cells;
    for (int axis = 0; axis < self->axis_count; axis++) {
        masses *= grid_nodes(self->axes[axis], resolution);
    }
    return masses;
}

/* A time step has an implicit pass along each axis, and with several axes an explicit one before them. */
PORTABLE int passes_of_part(const stage *self)
{
    return self->axis_count + (self->axis_count > 1);
}

/* A pass visits the masses once. */
PORTABLE int stage_passes(const stage *self, int resolution)
{
    return self->type == STAGE_EVOLVE ? resolution * passes_of_part(self) : 1;
}
