#include "gpu/kinds/relax/solvers/levels.h"

#include "gpu/kinds/relax/ops/stencil.h"

relax_level level_of(const relax_spec *spec, grid_shape shape)
{
    const grid_field *const alpha = &spec->fields[FIELD_ALPHA];
    const grid_field *const lambda = &spec->fields[FIELD_LAMBDA];
    relax_level level = {
        .shape = shape, .circumference = 1, .lambda = grid_field_is_uniform(lambda) ? lambda->typical : 0};
    if (relax_is_axisymmetric(spec)) {
        level.circumference = 2 * M_PI * spec->grid.box.origin[1];
        level.circumference_per_cell = 2 * M_PI * spec->grid.box.size[1] / shape.cells[1];
    }
    for (int axis = 0; axis < AXES; axis++) {
        level.coupling[axis] =
            box_coupling(&spec->grid.box, shape, axis) * (relax_needs_faces(spec) ? 1 : alpha->typical);
        for (int side = 0; side < 2; side++) {
            /* On a ring of one, a cell is its own neighbour, as at a Neumann wall. */
            const wall_type wall = spec->grid.box.walls[axis][side];
            level.walls[axis][side] = wall == WALL_PERIODIC && shape.cells[axis] == 1 ? WALL_NEUMANN : wall;
        }
    }
    return level;
}

typedef struct {
    double diagonal;
    double divisor; /* of the residual, in a sweep */
} cell_terms;

/* An axis of two cells has no inner one, so the cells are taken from a longer copy of the level. */
static cell_terms terms_at(relax_level level, const axis_place places[AXES], bool lags)
{
    grid_cell cell;
    for (int axis = 0; axis < AXES; axis++) {
        level.shape.cells[axis] = level.shape.cells[axis] > 1 ? PLACE_HIGHEST + 1 : 1;
        cell.at[axis] = level.shape.cells[axis] > 1 ? (int)places[axis] : 0;
    }
    const cell_links links = links_of(&level, cell);
    return (cell_terms){links_diagonal(&links), links_divisor(&links, lags)};
}

static place_weights weights_for(cell_terms here, cell_terms inner, double omega)
{
    if (inner.divisor == 0) {
        return (place_weights){1, 1}; /* the one cell of a singular grid stays as it is */
    }
    const double scale = inner.divisor / here.divisor;
    return (place_weights){(1 - omega * (here.diagonal / here.divisor)) / scale, scale};
}

void level_prepare_sweeps(relax_problem *problem, relax_level *level, double omega, bool lags)
{
    level->omega = omega;
    if (!relax_is_uniform(problem->spec)) {
        return;
    }
    const cell_terms inner = terms_at(*level, (axis_place[]){PLACE_INNER, PLACE_INNER, PLACE_INNER}, lags);
    place_weights by_place[CELL_PLACES] = {0};
    for (axis_place z = 0; z < PLACE_OUTSIDE; z++) {
        for (axis_place y = 0; y < PLACE_OUTSIDE; y++) {
            for (axis_place x = 0; x < PLACE_OUTSIDE; x++) {
                by_place[place_index(x, y, z)] =
                    weights_for(terms_at(*level, (axis_place[]){x, y, z}, lags), inner, omega);
            }
        }
    }
    sweep_weights *const weights = &level->weights;
    *weights = (sweep_weights){.own = weights_for(inner, inner, omega).own,
                               .by_place = problem_copy_of(problem, by_place, sizeof by_place)};
    weights->gain = inner.divisor > 0 ? -omega / inner.divisor : 0;
    for (int axis = 0; axis < AXES; axis++) {
        weights->along[axis] =
            level->shape.cells[axis] > 1 ? omega * (level->coupling[axis] / inner.divisor) : 0;
    }
}

relax_level level_of_blocks(relax_problem *problem, const relax_level *fine)
{
    const relax_spec *const spec = problem->spec;
    relax_level coarse = level_of(spec, box_coarser_shape(&spec->grid.box, fine->shape));
    for (int axis = 0; axis < spec->grid.box.dimensions; axis++) {
        coarse.coupling[axis] =
            fine->coupling[axis] / (coarse.shape.cells[axis] != fine->shape.cells[axis] ? 4 : 1);
        coarse.alphas[axis] = problem_allocate_array(problem, shape_of_faces(coarse.shape, axis));
        problem_run(problem, task_block_faces(fine, coarse.shape, coarse.alphas[axis], axis));
    }
    if (fine->lambda != 0 || fine->lambdas != NULL) {
        coarse.lambdas = problem_allocate_array(problem, coarse.shape);
        problem_run(problem, task_aggregate(fine, coarse.shape, coarse.lambdas, NULL, NULL));
    }
    return coarse;
}
