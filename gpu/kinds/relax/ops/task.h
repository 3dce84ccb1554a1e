/*
 * A task is one operation on every cell of a range, in phases. The cells of a phase may be done in any order,
 * and a phase begins when the last has ended. perform.h has each operation's work on one cell.
 */
#pragma once

#include "gpu/kinds/relax/amg/graph.h"
#include "gpu/kinds/relax/ops/level.h"

#include <math.h>

/* Those that may follow each other within one block of a GPU. */
#define CYCLE_OPERATIONS(X)        \
    X(TASK_JACOBI, jacobi)         \
    X(TASK_RED_BLACK, red_black)   \
    X(TASK_RESTRICT, restriction)  \
    X(TASK_PROLONG, prolongation)  \
    X(TASK_AGGREGATE, aggregation) \
    X(TASK_SPREAD, spreading)      \
    X(TASK_COMBINE, combination)

#define REDUCING_OPERATIONS(X)                      \
    X(TASK_RESIDUAL, residual)                      \
    X(TASK_SUMMARISE, summary)                      \
    X(TASK_STEP, stepping)                          \
    X(TASK_MEASURE_DIRECTIONS, direction_measuring) \
    X(TASK_SPLIT_BLOCKS, block_splitting)           \
    X(TASK_SURVEY_FACES, face_survey)               \
    X(TASK_COUNT_ROLE, role_counting)               \
    X(TASK_EXCLUDE, exclusion)                      \
    X(TASK_ENERGY, energy)                          \
    X(TASK_WALL_FLUX, wall_flux)                    \
    X(TASK_REGION_FLUX, region_flux)                \
    X(TASK_COUNT_LINKS, link_counting)

#define OTHER_OPERATIONS(X)                             \
    X(TASK_INVERT, inversion)                           \
    X(TASK_MARK_REGION, region_marking)                 \
    X(TASK_LINK_REGIONS, region_linking)                \
    X(TASK_ADD_FILM, film_adding)                       \
    X(TASK_WEIGHT_BY_RADIUS, radial_weighting)          \
    X(TASK_FOLD_REGIONS, region_folding)                \
    X(TASK_CLOSE_REGIONS, region_closing)               \
    X(TASK_FILL_BY_ROLE, role_filling)                  \
    X(TASK_HARMONIC_FACES, harmonic_faces)              \
    X(TASK_BLOCK_FACES, block_faces)                    \
    X(TASK_FOLD_WALL, wall_folding)                     \
    X(TASK_ADD_DIAGONAL, diagonal_adding)               \
    X(TASK_ADD_NOISE, noise_adding)                     \
    X(TASK_FLIP_LOW_BITS, bit_flipping)                 \
    X(TASK_WRITE_LINKS, link_writing)                   \
    X(TASK_RESTRICT_TO_NODES, restriction_to_nodes)     \
    X(TASK_PROLONG_FROM_NODES, prolongation_from_nodes) \
    X(TASK_SUM_FOR_NODES, summing_for_nodes)            \
    X(TASK_SUBTRACT_MEANS, mean_subtracting)            \
    X(TASK_PACK_SOLUTION, solution_packing)             \
    X(TASK_PACK_FLUX, flux_packing)                     \
    X(TASK_REMOVE_FILM, film_removing)                  \
    X(TASK_PROBE, probing)                              \
    X(TASK_DRAW, drawing)

#define ALL_OPERATIONS(X) CYCLE_OPERATIONS(X) REDUCING_OPERATIONS(X) OTHER_OPERATIONS(X)

typedef enum {
#define X(operation, name) operation,
    ALL_OPERATIONS(X)
#undef X
} task_operation;

/* What a task adds up over its cells, in an order that depends on nothing but the range. */
typedef struct {
    double sums[2];
    double peaks[2]; /* NaN if any value was */
} relax_reduction;

enum {
    MAX_REDUCTION_PARTS = 4096,
    MAX_TASK_REDUCTIONS = 3
};

#define REDUCTIONS_OF(operation) ((operation) == TASK_MEASURE_DIRECTIONS ? MAX_TASK_REDUCTIONS : 1)

typedef struct {
    grid_shape coarse;
    double per_fine_cell[AXES]; /* 1/n */
    double coarse_per_fine[AXES];
} grid_transfer;

typedef struct {
    void *values[AXES][2]; /* NULL for 0 */
    double spacing[AXES];
} wall_data;

/* Which node of the first graph each cell belongs to. See aggregation.h. */
typedef struct {
    grid_shape blocks;
    uint32_t *labels; /* for each block, four bits a cell: its aggregate within the block */
    int *first_node;  /* of each block, and one past the last's */
    double scale;     /* of the graph's conductances, over the grid's */
} cell_aggregates;

/* What a cell counts for in a mean over a piece. */
typedef enum {
    EQUALLY,
    BY_VOLUME,
    BY_DIAGONAL
} piece_weighting;

typedef struct {
    task_operation operation;
    int phases;
    grid_shape range;
    relax_level level;
    void *to;
    void *from;
    const void *other;
    relax_reduction *reduction;
    relax_reduction *reduction_parts; /* room for MAX_REDUCTION_PARTS of each */
    union {
        struct {
            bool is_backwards;
            bool starts_from_zero;
        };
        struct {
            double centre;
            int last_role;
        } summary;
        double factor;
        int role;
        struct {
            int axis;
            grid_transfer transfer;
        } between;
        struct {
            double of_from;
            double of_other;
            double constant;
        } weights;
        struct {
            cell_aggregates map;
            graph network;
            uint64_t pairing_axes;
            piece_weighting weighting;
        } nodes;
        struct {
            grid_shape pixels;
            int top; /* the row of those that the range begins with */
            int last_shade;
            double shades_per_unit;
            double shade_of_zero;
        } picture;
        struct {
            int axis;
            int side;
            double spacing;
        } wall;
        struct {
            wall_data walls;
            int64_t first;
            int components;
            int axis;
            int side;
            int role;
            bool is_nearest;
        } report;
    };
} relax_task;

/* Whether it reads each cell's neighbours and links, and so gains from knowing which cells are inner ones. */
#define IS_STENCIL(operation)                                                                       \
    ((operation) == TASK_JACOBI || (operation) == TASK_RED_BLACK || (operation) == TASK_RESIDUAL || \
     (operation) == TASK_MEASURE_DIRECTIONS || (operation) == TASK_ENERGY ||                        \
     (operation) == TASK_SURVEY_FACES || (operation) == TASK_AGGREGATE ||                           \
     (operation) == TASK_RESTRICT_TO_NODES)

#ifndef __cplusplus
/* One phase over the level's cells. */
static inline relax_task task_on(task_operation operation, const relax_level *level, void *to, void *from,
                                 const void *other)
{
    return (relax_task){operation, .phases = 1,  .range = level->shape, .level = *level,
                        .to = to,  .from = from, .other = other};
}

/* The same task over the faces of one wall. */
static inline relax_task task_on_wall(relax_task task, int axis, int side, double spacing)
{
    task.range = shape_of_wall(task.level.shape, axis);
    task.wall.axis = axis;
    task.wall.side = side;
    task.wall.spacing = spacing;
    return task;
}
#endif

PORTABLE relax_reduction empty_reduction(void)
{
    const relax_reduction nothing = {{0, 0}, {-HUGE_VAL, -HUGE_VAL}};
    return nothing;
}

PORTABLE void clear_reductions(relax_reduction *reductions, int count)
{
    for (int k = 0; k < count; k++) {
        reductions[k] = empty_reduction();
    }
}

PORTABLE relax_reduction *parts_of_reduction(relax_reduction *all_parts, int64_t reduction)
{
    return all_parts + reduction * MAX_REDUCTION_PARTS;
}

PORTABLE double higher_peak(double peak, double value)
{
    return value > peak || isnan(value) ? value : peak;
}

PORTABLE void reduction_add(relax_reduction *total, relax_reduction part)
{
    UNROLL
    for (int k = 0; k < 2; k++) {
        total->sums[k] += part.sums[k];
        total->peaks[k] = higher_peak(total->peaks[k], part.peaks[k]);
    }
}
