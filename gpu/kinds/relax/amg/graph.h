/*
 * The coarse levels of algebraic multigrid. Each is a network of conductances, in which any node may also
 * leak to ground, and stands for the equations
 *
 *     leak * x + the sum over the links of conductance * (x - the neighbour's x) = rhs.
 *
 * Conductances are single precision, which only perturbs a preconditioner. Vectors are double and their
 * differences are taken first, so a good conductor may float in a very poor one. All arrays are on the
 * device.
 */
#pragma once

#include "protocol/base/portable.h"

#include <float.h>
#include <math.h>

enum {
    NO_NODE = -1,
    UNPAIRED = -2 /* as a partner; NO_NODE there leaves the node out of the coarser level */
};

typedef struct __attribute__((aligned(8))) { /* so that one load gets it */
    int neighbour;
    float conductance;
} graph_link;

typedef struct {
    int nodes;
    int *first_link; /* of each node, and one past the last's */
    graph_link *links;
    float *leaks;
    float *diagonals; /* the leak and the conductances together */
} graph;

/* Which nodes of a graph make up each node of a coarser one. */
typedef struct {
    int *parents;      /* NO_NODE for a node that smoothing alone solves */
    int *first_member; /* of each coarse node, and one past the last's */
    int *members;
} grouping;

/*
 * Two nodes merge only if their loss is at most this. The loss is Notay's measure of an aggregate's quality,
 * and bounds the condition number of a two-level cycle. It is 2 to 4 on a uniform grid.
 */
#define MAX_LOSS 6.0

/* A node that leaks this many times what its links conduct is left out of the coarser levels. */
#define DOMINANT_LEAK 4.0

/* A node's weight is the sum of its links' conductances, or of its members' weights. */
PORTABLE double merging_loss(double weight, double other_weight, double conductance_between)
{
    return weight * (other_weight / (weight + other_weight)) / conductance_between;
}

/* What is not 0 must stay so, or a piece would come apart or lose its ground. */
PORTABLE float single_conductance(double conductance)
{
    return conductance > 0 ? (float)fmax(conductance, (double)FLT_MIN) : 0;
}
