/* `evolve` as plain loops in double, straight from the formulas' trees, with ghost cells kept around each
 * array. */
#pragma once

typedef struct {
    int field_count;
    int cells;
    double *fields; /* as in final.npy */
    double measures[16];
    double *probes; /* by field, and then by point */
} plain_evolution;

/* For a spec that names no file. */
plain_evolution plain_evolve(const char *spec);
