/*
 * What happens to a model's samples, from its root's equilibrium until the last of them is taken. A deme is
 * followed only while it can still pass a mutation on to a sample.
 */
#pragma once

#include "protocol/genetics/diffusion/program.h"
#include "protocol/genetics/diffusion_model.h"

typedef enum {
    EPISODE_EQUILIBRIUM,
    EPISODE_INTERVAL, /* in which no epoch or migration begins or ends */
    EPISODE_BIRTH,
    EPISODE_PULSE,
    EPISODE_SAMPLE
} episode_type;

typedef struct {
    int count;
    int demes[MAX_FOLLOWED];
} followed_demes;

typedef struct {
    size_curve size;
    double inbreeding;
    double lineages;                     /* about how many the samples have in it at the interval's end */
    double migration[MAX_DEMES_AT_ONCE]; /* from each followed deme */
} deme_in_interval;

typedef struct {
    episode_type type;
    followed_demes followed; /* as it begins */

    /* Of an interval or the equilibrium. */
    double generations;
    deme_in_interval demes[MAX_DEMES_AT_ONCE];

    /* Of the others. */
    int deme;
    const demes_share *sources; /* the model's */
    int source_count;
    int sample; /* its axis */
} episode;

typedef struct {
    const diffusion_instance *instance;
    const sample_plan *sample;
    episode *episodes; /* the oldest first */
    int episode_count;
    int demes_at_once; /* followed or not, and counting the samples already taken */
    double most_chromosomes;
} timeline;

/* It borrows from its arguments. Call timeline_free whether or not it succeeds. */
bool timeline_build(const diffusion_instance *instance, const sample_plan *sample, timeline *built,
                    failure *why);
void timeline_free(timeline *self);

/* The deme's place in the list, or -1. */
int followed_place(const followed_demes *followed, int deme);

/* M = 2N / (1 + F) in the root's first epoch. */
double timeline_root_chromosomes(const timeline *self);
