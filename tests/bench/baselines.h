/* The straightforward GPU programs that the benchmark times beside the product, on the first GPU. */
#pragma once

#include "tests/support/plain.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    DEFAULT_SEED_W = 110271,
    DEFAULT_SEED_Z = 101008
};

typedef struct {
    double seconds;
    uint64_t answer; /* the points inside, the checksum of the cells, or the mutations */
} baseline;

/* Each ends the program on a CUDA error. */

/* cuRAND's device API, laid over the same points as a job's. `samples` is even. */
baseline baseline_curand(pi_precision precision, uint64_t samples, uint64_t seed);

baseline baseline_thread_a_lane(pi_generator generator, pi_precision precision, uint32_t lanes,
                                uint64_t lane_points);

/* An int a cell and a launch a generation, from a soup of density 0.5. */
baseline baseline_int_a_cell(plain_world world, uint64_t seed, uint64_t generations);

/* The same with a byte a cell, for any family of rules. */
baseline baseline_byte_a_cell(plain_automaton world, uint64_t seed, uint64_t generations);

/* A neutral deme from its equilibrium, with cuRAND, dropping lost mutations as it goes. Gives those left. */
baseline baseline_launch_a_generation(int chromosomes, double births, int generations);

/* The benchmark's right-hand side for `relax`, on cells of side 1. In 2-D, z is 0. */
#define ROUGH_RHS_2D "sin(x*y/97+x)"
#define ROUGH_RHS_3D "sin(x*y/97+x+z*z/7)"

/* A square or a cube with Neumann walls. */
typedef struct {
    int dimensions;
    int side;
    bool is_fp32;
} plain_box;

typedef struct {
    double seconds; /* NaN where the baseline cannot run */
    double stddev;  /* of the solution */
} field_baseline;

/* Jacobi from 0 with that right-hand side, a thread a cell and a launch a sweep. */
field_baseline baseline_launch_a_sweep(plain_box box, int sweeps);

/* The exact solution by cuFFT, in fp64: of the periodic box, or of the Neumann one by mirroring it. */
field_baseline baseline_fourier(plain_box box, bool is_mirrored);

/* A byte for each cell: 1 in the pores, which are some 10 cells wide and fill 40% of the box. */
void make_pores(plain_box box, uint8_t *pores);

typedef struct {
    double seconds;
    bool has_converged; /* to a residual of 1e-8, within the time allowed */
    double effective_alpha;
} porous_baseline;

/* Through x, with an alpha of 1 in the pores. */
porous_baseline baseline_diagonal_cg(plain_box box, const uint8_t *pores, double solid_alpha,
                                     double max_seconds);

/* Each gives the seconds to fill this much memory, at the best of five. The second has a thread a record. */
double baseline_memset(size_t bytes);
double baseline_modular_copy(uint32_t nodes, size_t bytes);

/* In bytes, by all programs. */
double gpu_memory_used(void);

#ifdef __cplusplus
}
#endif
