#include "gpu/kinds/relax/solvers/host_level.h"

#include "gpu/kinds/relax/ops/stencil.h"
#include "gpu/kinds/relax/solvers/network.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

/* Of the network, its coarser levels and what builds them: for a cell, and for each of its links. */
static const int64_t BYTES_A_CELL = 150;
static const int64_t BYTES_A_LINK = 32;

struct host_level {
    job_run *run;
    int64_t bytes;
    grid_shape shape;
    network *cells;
    double *padded; /* as the device has them */
    double *values; /* one for each node */
};

static double *fetch(relax_problem *problem, const void *array, grid_shape shape)
{
    if (array == NULL) {
        return NULL;
    }
    double *const values = must_allocate((size_t)shape_values(shape) * sizeof *values);
    problem_read_doubles(problem, values, array, shape_values(shape));
    return values;
}

static void add_cell(network *cells, const relax_level *level, grid_cell cell, bool is_grounded)
{
    const grid_shape unpadded = {{level->shape.cells[0], level->shape.cells[1], level->shape.cells[2]},
                                 level->shape.cells[0]};
    const cell_links links = links_of(level, cell);
    for (int face = 0; face < 2 * AXES; face++) {
        const int axis = face / 2;
        if (!is_at_wall(level, cell, axis, face % 2)) {
            grid_cell next = cell;
            next.at[axis] = wrap(cell.at[axis] + (face % 2 == 0 ? -1 : 1), level->shape.cells[axis]);
            network_link(cells, (int)shape_index(unpadded, next), links.to[axis][face % 2]);
        }
    }
    network_end_node(cells, is_grounded ? fmax(links_diagonal(&links), links.lag) : links.sink);
}

/* The cell that conducts best, where the rounding of the load's sum moves the solution least. */
static int node_to_ground(const relax_level *level)
{
    int best = 0;
    double largest = 0;
    for (int node = 0; node < shape_cells(level->shape); node++) {
        const cell_links links = links_of(level, shape_cell_at(level->shape, node, false));
        if (links_diagonal(&links) > largest) {
            largest = links_diagonal(&links);
            best = node;
        }
    }
    return best;
}

static int64_t bytes_for(grid_shape shape)
{
    int64_t links = 0;
    for (int axis = 0; axis < AXES; axis++) {
        links += shape.cells[axis] > 1 ? 2 : 0;
    }
    return shape_cells(shape) * (BYTES_A_CELL + links * BYTES_A_LINK);
}

host_level *host_level_create(relax_problem *problem, const relax_level *level)
{
    job_run *const run = problem->run;
    const int64_t bytes = bytes_for(level->shape);
    if (!problem_is_sound(problem) || !run_count_memory(run, bytes, &run->stream->fault)) {
        return NULL;
    }
    relax_level copy = *level;
    for (int axis = 0; axis < AXES; axis++) {
        copy.alphas[axis] = fetch(problem, level->alphas[axis], shape_of_faces(level->shape, axis));
    }
    copy.lambdas = fetch(problem, level->lambdas, level->shape);

    /* Grounding one cell of a singular level picks one of its solutions, and changes nothing else. */
    const int grounded = problem_is_singular(problem) ? node_to_ground(&copy) : -1;
    const int count = (int)shape_cells(level->shape);
    host_level *const self = must_allocate(sizeof *self);
    *self = (host_level){run,
                         bytes,
                         level->shape,
                         network_create(count),
                         must_allocate((size_t)shape_values(level->shape) * sizeof(double)),
                         must_allocate((size_t)count * sizeof(double))};
    for (int node = 0; node < count; node++) {
        add_cell(self->cells, &copy, shape_cell_at(level->shape, node, false), node == grounded);
    }
    for (int axis = 0; axis < AXES; axis++) {
        free(copy.alphas[axis]);
    }
    free(copy.lambdas);
    if (problem_is_sound(problem)) {
        network_prepare(self->cells);
    }
    return self;
}

void host_level_solve(host_level *self, relax_problem *problem, void *solution, const void *load)
{
    const int64_t width = self->shape.cells[0];
    const int64_t count = shape_cells(self->shape);
    problem_read_doubles(problem, self->padded, load, shape_values(self->shape));
    if (!problem_is_sound(problem)) {
        return;
    }
    for (int64_t node = 0; node < count; node++) {
        self->values[node] = -self->padded[node / width * self->shape.pitch + node % width];
    }
    network_solve(self->cells, self->values);
    for (int64_t node = 0; node < count; node++) {
        self->padded[node / width * self->shape.pitch + node % width] = self->values[node];
    }
    problem_write_doubles(problem, solution, self->padded, shape_values(self->shape));
}

void host_level_free(host_level *self)
{
    if (self != NULL) {
        network_free(self->cells);
        free(self->padded);
        free(self->values);
        run_count_memory(self->run, -self->bytes, NULL);
        free(self);
    }
}
