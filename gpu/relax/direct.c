#include "gpu/relax/direct.h"

#include "gpu/relax/stencil.h"
#include "protocol/memory.h"

#include <stdlib.h>
#include <suitesparse/cs.h>

/* These keep the factor within 60 MB. */
static const int64_t MOST_CELLS = 70000;
static const double MOST_OPERATIONS = 1.5e9;

struct direct_solver {
    relax_shape shape;
    cs_dis *ordering;
    cs_din *factor;
    double *values; /* with the shape's padding, as the matrix has it too */
    double *permuted;
};

static double *fetch(relax_problem *problem, const void *array, relax_shape shape)
{
    if (array == NULL) {
        return NULL;
    }
    double *const values = must_allocate((size_t)shape_values(shape) * sizeof *values);
    problem_read_doubles(problem, values, array, shape_values(shape));
    return values;
}

/* A row of the upper triangle of -L. Padding gets an equation of its own. */
static bool add_row(cs_di *entries, const relax_level *level, int row, bool is_pinned)
{
    const relax_shape padded = {{(int)level->shape.pitch, level->shape.cells[1], level->shape.cells[2]}, level->shape.pitch};
    const relax_cell cell = shape_cell_at(padded, row, false);
    if (cell.at[0] >= level->shape.cells[0]) {
        return cs_di_entry(entries, row, row, 1);
    }
    const cell_links links = links_of(level, cell);
    bool added = cs_di_entry(entries, row, row, links_diagonal(&links) * (is_pinned ? 2 : 1));
    for (int axis = 0; axis < AXES; axis++) {
        if (!is_at_wall(level, cell, axis, 1)) {
            relax_cell next = cell;
            next.at[axis] = wrap(cell.at[axis] + 1, level->shape.cells[axis]);
            const int64_t column = shape_index(level->shape, next);
            added &= cs_di_entry(entries, (int)lesser(row, column), (int)greater(row, column), -links.to[axis][1]);
        }
    }
    return added;
}

static cs_di *matrix_of(relax_problem *problem, relax_level level)
{
    for (int axis = 0; axis < AXES; axis++) {
        level.alphas[axis] = fetch(problem, level.alphas[axis], shape_of_faces(level.shape, axis));
    }
    level.lambdas = fetch(problem, level.lambdas, level.shape);

    /* Tying one cell of a singular level to 0 picks one of its solutions, and changes nothing else. */
    const int rows = (int)shape_values(level.shape);
    cs_di *const entries = cs_di_spalloc(rows, rows, (AXES + 1) * rows, true, true);
    bool added = entries != NULL;
    for (int row = 0; row < rows && added; row++) {
        added = add_row(entries, &level, row, row == 0 && problem_is_singular(problem));
    }
    cs_di *const matrix = added ? cs_di_compress(entries) : NULL;
    cs_di_spfree(entries);
    for (int axis = 0; axis < AXES; axis++) {
        free(level.alphas[axis]);
    }
    free(level.lambdas);
    return cs_di_dupl(matrix) ? matrix : cs_di_spfree(matrix); /* a ring of two has its link twice */
}

static double operations_of(const cs_dis *ordering, int rows)
{
    double operations = 0;
    for (int column = 0; column < rows; column++) {
        const double entries = ordering->cp[column + 1] - ordering->cp[column];
        operations += entries * entries;
    }
    return operations;
}

direct_solver *direct_factor(relax_problem *problem, const relax_level *level)
{
    if (shape_cells(level->shape) > MOST_CELLS) {
        return NULL;
    }
    cs_di *const matrix = matrix_of(problem, *level);
    direct_solver *const self = must_allocate(sizeof *self);
    *self = (direct_solver){level->shape, .ordering = cs_di_schol(1, matrix)}; /* 1 is minimum degree */
    if (self->ordering != NULL && operations_of(self->ordering, matrix->n) <= MOST_OPERATIONS) {
        self->factor = cs_di_chol(matrix, self->ordering);
    }
    cs_di_spfree(matrix);
    if (self->factor == NULL) {
        direct_free(self);
        return NULL;
    }
    self->values = must_allocate((size_t)shape_values(self->shape) * sizeof *self->values);
    self->permuted = must_allocate((size_t)shape_values(self->shape) * sizeof *self->permuted);
    return self;
}

void direct_solve(direct_solver *self, relax_problem *problem, void *solution, const void *load)
{
    const int rows = (int)shape_values(self->shape);
    problem_read_doubles(problem, self->values, load, rows);
    cs_di_ipvec(self->ordering->pinv, self->values, self->permuted, rows);
    cs_di_lsolve(self->factor->L, self->permuted);
    cs_di_ltsolve(self->factor->L, self->permuted);
    cs_di_pvec(self->ordering->pinv, self->permuted, self->values, rows);
    for (int row = 0; row < rows; row++) {
        self->values[row] = -self->values[row];
    }
    problem_write_doubles(problem, solution, self->values, rows);
}

void direct_free(direct_solver *self)
{
    if (self != NULL) {
        cs_di_sfree(self->ordering);
        cs_di_nfree(self->factor);
        free(self->values);
        free(self->permuted);
        free(self);
    }
}
