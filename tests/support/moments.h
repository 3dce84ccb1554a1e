/*
 * Exact neutral spectra of small samples. The sums over mutations of products of their frequencies, up to the
 * sample's degree, obey closed equations, which need no grid. Mutations arise at mu * L = 1.
 */
#pragma once

enum {
    MOMENT_DEMES = 5
};

typedef struct {
    int degree;
    int count;
    int *indexes; /* of the products, whose digits in base degree + 1 are their powers */
    int strides[MOMENT_DEMES];
    double *sums;
} moments;

/* A deme with no size stays as it is, like a sample that has been taken. */
typedef struct {
    double generations;
    double sizes[MOMENT_DEMES];                   /* diploid */
    double end_sizes[MOMENT_DEMES];               /* after exponential growth, or 0 */
    double migration[MOMENT_DEMES][MOMENT_DEMES]; /* [dest][source] */
} moment_epoch;

/* Deme 0 is the root. */
moments moments_at_equilibrium(int demes, int degree, double size);

void moments_evolve(moments *self, moment_epoch epoch);

/* A deme's frequency becomes this mean of those of all MOMENT_DEMES. */
void moments_mix(moments *self, int deme, const double *shares);
void moments_copy(moments *self, int deme, int from);

/* `chromosomes` are for all MOMENT_DEMES, and sum to at most the degree. The corners are 0. */
double *moments_spectrum(const moments *self, const int *chromosomes);

/* Demes models in YAML: three demes out of Africa, and the same with two more. Then the moments of either. */
extern const char OUT_OF_AFRICA[];
extern const char FIVE_DEMES[];
moments moments_out_of_africa(int demes, int degree);
