/*
 * A task is one operation on every cell of a range, in phases. The cells of a phase may be done in any order,
 * and a phase begins when the last has ended. perform.h has each operation's work on one cell.
 */
#pragma once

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

#define TALLY_OPERATIONS(X)    \
    X(TASK_RESIDUAL, residual) \
    X(TASK_SUMMARISE, summary) \
    X(TASK_DOT, dot_product)

#define OTHER_OPERATIONS(X)                \
    X(TASK_UNPACK, unpacking)              \
    X(TASK_HARMONIC_FACES, harmonic_faces) \
    X(TASK_BLOCK_FACES, block_faces)       \
    X(TASK_FOLD_WALL, wall_folding)        \
    X(TASK_ADD_DIAGONAL, diagonal_adding)  \
    X(TASK_ADD_NOISE, noise_adding)        \
    X(TASK_FLIP_LOW_BITS, bit_flipping)    \
    X(TASK_PROBE, probing)                 \
    X(TASK_DRAW, drawing)

#define ALL_OPERATIONS(X) CYCLE_OPERATIONS(X) TALLY_OPERATIONS(X) OTHER_OPERATIONS(X)

typedef enum {
#define X(operation, name) operation,
    ALL_OPERATIONS(X)
#undef X
} task_operation;

/* What a task adds up over its cells, in an order that depends on nothing but the range. */
typedef struct {
    double sums[2];
    double peaks[2]; /* NaN if any value was */
} relax_tally;

enum {
    MAX_TALLY_PARTS = 4096
};

typedef struct {
    grid_shape coarse;
    double per_fine_cell[AXES]; /* 1/n */
    double coarse_per_fine[AXES];
} grid_transfer;

typedef struct {
    void *values[AXES][2]; /* NULL for 0 */
    double spacing[AXES];
} wall_data;

typedef struct {
    task_operation operation;
    int phases;
    grid_shape range;
    relax_level level;
    void *to;
    void *from;
    const void *other;
    relax_tally *tally;
    relax_tally *tally_parts; /* room for MAX_TALLY_PARTS */
    union {
        bool is_backwards;
        double centre;
        double factor;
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
            grid_shape pixels;
            int top; /* the row of those that the range begins with */
            double shades_per_unit;
            double shade_of_zero;
        } picture;
        struct {
            int64_t first;
            bool fortran_order;
        } part;
        struct {
            int axis;
            int side;
            double spacing;
        } wall;
        struct {
            wall_data walls;
            bool is_nearest;
        } probes;
    };
} relax_task;

PORTABLE relax_tally tally_of_nothing(void)
{
    const relax_tally nothing = {{0, 0}, {-HUGE_VAL, -HUGE_VAL}};
    return nothing;
}

PORTABLE double higher_peak(double peak, double value)
{
    return value > peak || isnan(value) ? value : peak;
}

PORTABLE void tally_add(relax_tally *total, relax_tally part)
{
    UNROLL
    for (int k = 0; k < 2; k++) {
        total->sums[k] += part.sums[k];
        total->peaks[k] = higher_peak(total->peaks[k], part.peaks[k]);
    }
}
