/*
 * A Demes model (https://popsim-consortium.github.io/demes-spec-docs/), resolved and checked as that
 * specification says. Times run backwards, in the model's own units, and a start may be INFINITY.
 */
#pragma once

enum {
    DEMES_MAX_DEMES = 1000,
    DEMES_MAX_EPOCHS = 100000,     /* of all demes together */
    DEMES_MAX_MIGRATIONS = 100000, /* with one for each ordered pair of a symmetric migration */
    DEMES_MAX_PULSES = 10000
};

typedef enum {
    DEMES_CONSTANT,
    DEMES_EXPONENTIAL,
    DEMES_LINEAR
} demes_size_function;

typedef struct {
    double start_time;
    double end_time;
    double start_size;
    double end_size;
    demes_size_function size_function;
    double selfing_rate;
    double cloning_rate;
} demes_epoch;

/* A deme, by its index, and the share of some parents that comes from it. */
typedef struct {
    int deme;
    double proportion;
} demes_share;

typedef struct {
    char *name;
    double start_time;
    double end_time;
    demes_share *ancestors;
    int ancestor_count;
    demes_epoch *epochs; /* the oldest first */
    int epoch_count;
} demes_deme;

/* A symmetric migration has become one of these for each ordered pair. */
typedef struct {
    int source;
    int dest;
    double start_time;
    double end_time;
    double rate;
} demes_migration;

typedef struct {
    demes_share *sources;
    int source_count;
    int dest;
    double time;
} demes_pulse;

typedef struct {
    double generation_time; /* 1 if the units are generations */
    demes_deme *demes;
    int deme_count;
    demes_migration *migrations;
    int migration_count;
    demes_pulse *pulses; /* the oldest first, and those at one time in their listed order */
    int pulse_count;
} demes_model;

/* Replaces each of the model's times by what `convert` makes of it. */
void demes_convert_times(demes_model *model, double (*convert)(double time, void *context), void *context);

void demes_free(demes_model *model);
