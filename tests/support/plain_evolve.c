#include "tests/support/plain_evolve.h"

#include "gpu/kinds/evolve/ops/random.h"
#include "protocol/base/memory.h"
#include "protocol/formula/operations.h"
#include "protocol/kinds/evolve/spec.h"
#include "protocol/kinds/kinds.h"
#include "tests/support/basics.h"

enum {
    GHOSTS = 2,
    STREAMS = 3 /* of a formula: for `random`, and two for `normal` */
};

/* An array for each field, with its ghosts. */
typedef struct {
    double *of[EVOLVE_MAX_FIELDS];
} field_set;

typedef struct {
    const evolve_spec *spec;
    const grid_box *box;
    grid_shape padded;
    field_set fields; /* that formulas see */
    double time;
    uint64_t step;
} world;

static grid_cell cell_at(const world *self, int64_t place)
{
    return shape_cell_at(self->box->shape, place, false);
}

static double *value_at(const world *self, double *array, grid_cell cell)
{
    const grid_cell padded = {{cell.at[0] + GHOSTS, cell.at[1] + GHOSTS, cell.at[2] + GHOSTS}};
    return array + shape_index(self->padded, padded);
}

static double along(const world *self, int field, grid_cell cell, int axis, int distance)
{
    cell.at[axis] += distance;
    return *value_at(self, self->fields.of[field], cell);
}

static double centre_of(const world *self, grid_cell cell, int axis)
{
    return self->box->origin[axis] + (cell.at[axis] + 0.5) * box_spacing(self->box, axis);
}

/* ---- Ghosts ---- */

static double wall_formula(const world *self, const grid_field *values, grid_cell face, int wall)
{
    double variables[] = {centre_of(self, face, 0), centre_of(self, face, 1), centre_of(self, face, 2),
                          self->time};
    variables[wall / 2] = self->box->origin[wall / 2] + (wall % 2) * self->box->size[wall / 2];
    return values->form == FIELD_ABSENT ? 0 : formula_evaluate(&values->formula.program, variables);
}

/* Past the wall's edges g wraps around, or goes on in a line. */
static double wall_value(const world *self, const grid_field *values, grid_cell ghost, int wall)
{
    const int *const cells = self->box->shape.cells;
    grid_cell within = ghost;
    for (int axis = 0; axis < AXES; axis++) {
        ghost.at[axis] =
            self->box->walls[axis][0] == WALL_PERIODIC ? wrap(ghost.at[axis], cells[axis]) : ghost.at[axis];
        within.at[axis] = clamped(ghost.at[axis], cells[axis]);
    }
    const double nearest = wall_formula(self, values, within, wall);
    double value = nearest;
    for (int axis = 0; axis < wall / 2; axis++) {
        const int inward = clamped(2 * within.at[axis] - ghost.at[axis], cells[axis]);
        value += nearest - wall_formula(self, values, moved_to(within, axis, inward), wall);
    }
    return value;
}

static void fill_ghost(const world *self, int field, grid_cell cell, int wall, int layer)
{
    const int axis = wall / 2;
    const int cells = self->box->shape.cells[axis];
    const evolve_field_wall *const rule = &evolve_field_at(self->spec, field)->walls[axis][wall % 2];
    const grid_cell ghost = moved_to(cell, axis, wall % 2 == 0 ? -1 - layer : cells + layer);
    double *const array = self->fields.of[field];
    if (rule->type == WALL_PERIODIC) {
        *value_at(self, array, ghost) =
            *value_at(self, array, moved_to(cell, axis, wrap(ghost.at[axis], cells)));
        return;
    }
    const double image =
        *value_at(self, array, moved_to(cell, axis, wall % 2 == 0 ? layer : cells - 1 - layer));
    const double g = wall_value(self, rule->values, ghost, wall);
    *value_at(self, array, ghost) = rule->type == WALL_DIRICHLET
                                        ? 2 * g - image
                                        : image + (2 * layer + 1) * box_spacing(self->box, axis) * g;
}

/* Each axis takes in the ghosts that the earlier ones have made. */
static void fill_ghosts(const world *self, int field)
{
    for (int axis = 0; axis < self->box->dimensions; axis++) {
        grid_shape plane = shape_of_wall(self->box->shape, axis);
        for (int earlier = 0; earlier < axis; earlier++) {
            plane.cells[earlier] += 2 * GHOSTS;
        }
        for (int64_t place = 0; place < shape_cells(plane); place++) {
            grid_cell cell = shape_cell_at(plane, place, false);
            for (int earlier = 0; earlier < axis; earlier++) {
                cell.at[earlier] -= GHOSTS;
            }
            for (int ghost = 0; ghost < 2 * GHOSTS; ghost++) {
                fill_ghost(self, field, cell, 2 * axis + ghost % 2, ghost / 2);
            }
        }
    }
}

/* ---- Formulas ---- */

static double uniform(const world *self, grid_cell cell, int stream)
{
    const philox_keys keys = philox_keys_of(self->spec->seed.value);
    const random_group group =
        random_numbers(&keys, stream, random_group_of(self->box->shape, cell), self->step);
    const double number = group.of_cell[cell.at[0] % RANDOM_GROUP_CELLS];
    return self->spec->grid.precision.value == GRID_FP32 ? floor(number * 0x1p24) / 0x1p24 : number;
}

static double variable_at(const world *self, int variable, grid_cell cell, int first_stream)
{
    const grid_box *const box = self->box;
    switch (variable) {
    case VARIABLE_H:
        return fmin(fmin(box_spacing(box, 0), box_spacing(box, 1)), box_spacing(box, box->dimensions - 1));
    case VARIABLE_RANDOM:
        return uniform(self, cell, first_stream);
    case VARIABLE_NORMAL:
        return sqrt(-2 * log(1 - uniform(self, cell, first_stream + 1))) *
               cos(2 * M_PI * uniform(self, cell, first_stream + 2));
    case VARIABLE_TIME:
        return self->time;
    case VARIABLE_DT:
        return self->spec->step_length;
    case VARIABLE_STEP:
        return (double)self->step;
    default:
        return variable < AXES ? centre_of(self, cell, variable) : cell.at[variable - VARIABLE_I];
    }
}

static double coefficient_at_face(const world *self, int field, grid_cell cell, int axis, int direction)
{
    const int beyond = cell.at[axis] + direction;
    const double own = along(self, field, cell, axis, 0);
    const double other = along(self, field, cell, axis, direction);
    if (self->box->walls[axis][0] != WALL_PERIODIC &&
        (beyond < 0 || beyond == self->box->shape.cells[axis])) {
        return own;
    }
    return own == 0 || other == 0 ? 0 : 2 * own * other / (own + other);
}

static double stencil_at(const world *self, const formula_node *node, grid_cell cell)
{
    if (node->operation == FORMULA_FIELD) {
        const grid_cell neighbour = {
            {cell.at[0] + node->offset[0], cell.at[1] + node->offset[1], cell.at[2] + node->offset[2]}};
        return *value_at(self, self->fields.of[node->index], neighbour);
    }
    double sum = 0;
    for (int face = 0; face < 2 * self->box->dimensions; face++) {
        const int axis = face / 2;
        const int direction = face % 2 == 0 ? -1 : 1;
        const double h = box_spacing(self->box, axis);
        const double rise =
            along(self, node->index, cell, axis, direction) - along(self, node->index, cell, axis, 0);
        if (node->operation == FORMULA_DERIVATIVE) {
            sum += node->offset[axis] * direction * rise / (2 * h);
        } else if (node->operation == FORMULA_LAPLACE) {
            sum += rise / (h * h);
        } else {
            sum += coefficient_at_face(self, node->coefficient, cell, axis, direction) * rise / (h * h);
        }
    }
    return sum;
}

/* Puts the leaves' values at a cell into a copy of the tree, and evaluates that. */
static double evaluate(const world *self, const formula *tree, grid_cell cell, int first_stream)
{
    static formula_node nodes[FORMULA_MAX_CHARACTERS];
    for (int i = 0; i < tree->count; i++) {
        const formula_node *const node = &tree->nodes[i];
        nodes[i] = *node;
        if (formula_reads_field(node->operation)) {
            nodes[i] = (formula_node){FORMULA_NUMBER, .number = stencil_at(self, node, cell)};
        } else if (node->operation == FORMULA_VARIABLE) {
            nodes[i] =
                (formula_node){FORMULA_NUMBER, .number = variable_at(self, node->index, cell, first_stream)};
        }
    }
    return formula_evaluate(&(formula){nodes, .count = tree->count}, NULL);
}

static void fill(const world *self, double *array, const formula *tree, int first_stream)
{
    for (int64_t place = 0; place < shape_cells(self->box->shape); place++) {
        *value_at(self, array, cell_at(self, place)) =
            evaluate(self, tree, cell_at(self, place), first_stream);
    }
}

/* ---- Steps ---- */

static field_set new_fields(const world *self)
{
    field_set made = {{NULL}};
    for (int field = 0; field < self->spec->field_count; field++) {
        made.of[field] = kept(must_allocate((size_t)shape_values(self->padded) * sizeof(double)));
    }
    return made;
}

/* Makes the ghosts and the `value` fields at a time. */
static void complete(world *self, double time_in_step)
{
    self->time = ((double)self->step + time_in_step) * self->spec->step_length;
    for (int field = 0; field < self->spec->field_count; field++) {
        fill_ghosts(self, field);
    }
    for (int field = 0; field < self->spec->field_count; field++) {
        const evolve_field *const given = evolve_field_at(self->spec, field);
        if (given->role == ROLE_VALUE) {
            fill(self, self->fields.of[field], &given->value.program, 0);
            fill_ghosts(self, field);
        }
    }
}

/* Sets the fields to those at the start, plus dt times the weighted rates; or to their `next`. */
static void combine(world *self, const field_set *start, const field_set rules[4], const double weights[4])
{
    for (int field = 0; field < self->spec->field_count; field++) {
        const evolve_role role = evolve_field_at(self->spec, field)->role;
        for (int64_t i = 0; i < shape_values(self->padded); i++) {
            double change = 0;
            for (int stage = 0; stage < 4; stage++) {
                change += self->spec->step_length * weights[stage] * rules[stage].of[field][i];
            }
            self->fields.of[field][i] =
                role == ROLE_NEXT ? rules[0].of[field][i] : start->of[field][i] + change;
        }
    }
}

static void take_step(world *self, const field_set *start, const field_set rules[4])
{
    /* Butcher's tableaux, without their first rows. */
    static const double WEIGHTS[][4][4] = {
        [EVOLVE_EULER] = {{1}},
        [EVOLVE_HEUN] = {{1}, {0.5, 0.5}},
        [EVOLVE_RK4] = {{0.5}, {0, 0.5}, {0, 0, 1}, {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}},
    };
    static const double TIMES[][4] = {
        [EVOLVE_EULER] = {0}, [EVOLVE_HEUN] = {0, 1}, [EVOLVE_RK4] = {0, 0.5, 0.5, 1}};
    const int method = self->spec->method.value;
    for (int field = 0; field < self->spec->field_count; field++) {
        memcpy(start->of[field], self->fields.of[field], (size_t)shape_values(self->padded) * sizeof(double));
    }
    for (int stage = 0; stage < 1 << method; stage++) {
        complete(self, TIMES[method][stage]);
        for (int field = 0; field < self->spec->field_count; field++) {
            const evolve_field *const given = evolve_field_at(self->spec, field);
            if (given->role == ROLE_RATE || given->role == ROLE_NEXT) {
                fill(self, rules[stage].of[field], &given->rule->program, (2 * field + 1) * STREAMS);
            }
        }
        combine(self, start, rules, WEIGHTS[method][stage]);
    }
    self->step++;
}

/* ---- Results ---- */

static double probe(const world *self, int field, const double point[AXES])
{
    double sum = 0;
    for (int corner = 0; corner < 1 << AXES; corner++) {
        grid_cell cell;
        double weight = 1;
        for (int axis = 0; axis < AXES; axis++) {
            cell.at[axis] = (int)floor(point[axis] - 0.5) + (corner >> axis & 1);
            weight *= 1 - fabs(cell.at[axis] + 0.5 - point[axis]);
        }
        sum += weight * *value_at(self, self->fields.of[field], cell);
    }
    return sum;
}

static plain_evolution results_of(const world *self)
{
    const evolve_spec *const spec = self->spec;
    const int points = spec->grid.point_count;
    plain_evolution found = {spec->field_count, .cells = (int)shape_cells(self->box->shape)};
    found.fields = kept(must_allocate((size_t)found.field_count * (size_t)found.cells * sizeof(double)));
    found.probes = kept(must_allocate((size_t)found.field_count * (size_t)points * sizeof(double)));
    for (int field = 0; field < found.field_count; field++) {
        for (int place = 0; place < found.cells; place++) {
            found.fields[field * found.cells + place] =
                *value_at(self, self->fields.of[field], cell_at(self, place));
        }
        for (int point = 0; point < points; point++) {
            found.probes[field * points + point] = probe(self, field, spec->grid.points[point]);
        }
    }
    const double volume = self->box->size[0] * self->box->size[1] * self->box->size[2] / found.cells;
    for (size_t measure = 0; measure < spec->measure.count; measure++) {
        for (int place = 0; place < found.cells; place++) {
            found.measures[measure] +=
                volume * evaluate(self, &evolve_measure_at(spec, measure)->program, cell_at(self, place), 0);
        }
    }
    return found;
}

plain_evolution plain_evolve(const char *spec)
{
    job_spec job;
    failure why;
    if (!spec_read(&job, parsed(json_text_of("%s", spec)), &why) ||
        !spec_resolve(&job, &(job_inputs){0}, &why)) {
        give_up("%s: %s", spec, why.detail);
    }
    world self = {.spec = job.own};
    self.box = &self.spec->grid.box;
    const int *const cells = self.box->shape.cells;
    self.padded = shape_of(cells[0] + 2 * GHOSTS, cells[1] + 2 * GHOSTS, cells[2] + 2 * GHOSTS);
    self.fields = new_fields(&self);
    for (int field = 0; field < self.spec->field_count; field++) {
        const formula_field *const initial = &evolve_field_at(self.spec, field)->initial.formula;
        if (initial->origin != ABSENT) {
            fill(&self, self.fields.of[field], &initial->program, 2 * field * STREAMS);
        }
    }
    const field_set start = new_fields(&self);
    const field_set rules[] = {new_fields(&self), new_fields(&self), new_fields(&self), new_fields(&self)};
    while (self.step < (uint64_t)self.spec->step_count) {
        take_step(&self, &start, rules);
    }
    complete(&self, 0);
    const plain_evolution found = results_of(&self);
    spec_free(&job);
    return found;
}
