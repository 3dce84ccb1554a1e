/*
 * How finely frequency and time are divided. Counts of nodes follow from a model's structure and the level
 * alone, and all else is a continuous function of its numbers, so the spectrum can be differentiated.
 */
#pragma once

#include "protocol/genetics/diffusion/timeline.h"

/* Each level has 2^(1/3) times the nodes and steps of the last, and about 0.4 times its error. */
enum {
    FIRST_LEVEL = 2, /* which is enough for most models */
    MAX_LEVEL = 20
};

double level_refinement(int level);

/* The relative error that a spectrum must be within. */
double tolerance_of(const timeline *history);

/* For each deme of the model. The caller frees them. */
int *grid_intervals_by_deme(const timeline *history, int level, bool has_selection);

/* Between 0 and -1, for the values of s at which a DFE's spectra are computed. */
int selection_intervals(int level);

/* What selection and migration ask of a grid, gathered over the demes and intervals. Start with zeros. */
typedef struct {
    double top;       /* the highest frequency that a mutation can reach */
    double near_loss; /* the reciprocals of the frequencies that must be resolved at either end */
    double near_fixation;
    double fixation_weight; /* from 1 where mutations can fix, to 0 where selection prevents it */
    double migrants;        /* the most chromosomes that enter a deme in a generation */
} force_scales;

void force_scales_add(force_scales *scales, const deme_forces *forces, double generations);
grid_spacing spacing_for(const force_scales *scales, const timeline *history);

/* Cuts an interval into time steps, which are short near its ends and grow geometrically between them. */
typedef struct {
    const deme_forces *forces;
    int deme_count;
    double generations;
    double recent_scale; /* the times in which things change at its ends */
    double oldest_scale;
    double ratio;      /* of successive steps, far from either end */
    double max_growth; /* of the logarithm of a size, in one step */
} time_stepper;

time_stepper stepper_for(const episode *interval, const deme_forces *forces, const timeline *history,
                         int level);

/* The step that ends at `age`. It may reach past the interval's start. */
double stepper_step(const time_stepper *stepper, double age);
