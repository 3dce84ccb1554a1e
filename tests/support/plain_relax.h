/* `relax` as its page defines it, with ghost cells and nothing shared with the product but the formulas. */
#pragma once

#include "protocol/grid/box.h"

typedef struct {
    int dimensions;
    int cells[AXES];
    double size[AXES];
    double origin;
    wall_type walls[AXES][2];
    const char *wall_data;
    const char *rhs;
    const char *initial;
    const char *alpha;
    const char *lambda;
    const double *cell_alphas; /* if not NULL, what `alpha` gives for the cells, none of them 0 */
} plain_problem;

/* The members of a spec for it. */
char *plain_relax_spec(const plain_problem *problem);

/* Fields have no padding, and x runs fastest. */
double *plain_relax_initial(const plain_problem *problem);
void plain_relax_jacobi(const plain_problem *problem, double *u, double omega, int sweeps);
void plain_relax_sor(const plain_problem *problem, double *u, double omega, int sweeps);
double plain_relax_residual(const plain_problem *problem, const double *u);

/* The exact solution of the discrete problem, by elimination; with mean 0 if the problem is singular. */
double *plain_relax_exact(const plain_problem *problem);
