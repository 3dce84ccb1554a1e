#include "gpu/kinds/relax/fields.h"

#include "gpu/kinds/relax/solvers/levels.h"

/* Steps of a formula in one launch, or for each core: some milliseconds' worth. */
static const int64_t STEPS_AT_A_TIME[DEVICE_BACKENDS] = {
    [BACKEND_CUDA] = INT64_C(1) << 24, [BACKEND_CPU] = 1 << 22};

/* The mean of the load is taken for rounding below this share of its root mean square, or 32 epsilon. */
static const double FORMULA_ROUNDING = 1e-12;

/* Which values of a field an array holds. */
typedef struct {
    grid_shape shape;
    int across;    /* the axis of its faces or its wall, or NO_AXIS for the cells */
    double offset; /* along that axis, of its first value from the corner, in cells */
} layout;

static bool refuse_formula(const grid_field *field, relax_filling filling, int64_t place, failure *why)
{
    const grid_cell cell = shape_cell_at(filling.shape, place, false);
    double position[AXES];
    filling_position(&filling, cell, position);
    phrase where;
    if (filling.box.dimensions == 2) {
        snprintf(where.text, sizeof where.text, " at [y, x] = [%d, %d], where x = %g and y = %g", cell.at[1],
                 cell.at[0], position[0], position[1]);
    } else {
        snprintf(where.text, sizeof where.text,
                 " at [z, y, x] = [%d, %d, %d], where x = %g, y = %g and z = %g", cell.at[2], cell.at[1],
                 cell.at[0], position[0], position[1], position[2]);
    }
    return grid_field_refuse_value(field, formula_evaluate(&field->formula.program, position), where.text,
                                   why);
}

static bool fill_in_bands(relax_problem *problem, const grid_field *field, relax_filling filling)
{
    job_run *const run = problem->run;
    const int64_t band =
        divide_up(STEPS_AT_A_TIME[run->stream->owner->type] * run->stream->processors, filling.node_count);
    const int64_t places = shape_cells(filling.shape);
    for (; filling.first < places; filling.first += band) {
        filling.count = lesser(band, places - filling.first);
        problem->backend->fill(run->stream, &filling);
        uint64_t first_bad = 0;
        if (!device_read(run->stream, &first_bad, filling.first_bad, sizeof first_bad) ||
            !run_keep_going(run)) {
            return false;
        }
        if (first_bad != UINT64_MAX) {
            return refuse_formula(field, filling, (int64_t)first_bad, &run->why);
        }
    }
    return true;
}

static bool load_formula(relax_problem *problem, const grid_field *field, layout array, void *to)
{
    device_stream *const stream = problem->run->stream;
    const formula *const program = &field->formula.program;
    formula_node *const nodes =
        device_copy_of(stream, program->nodes, (size_t)program->count * sizeof *nodes);
    relax_filling filling = {
        .nodes = nodes,
        .node_count = program->count,
        .stack = program->stack_size,
        .least = field->range.min,
        .most = field->range.max,
        .box = problem->spec->grid.box,
        .offset = {0.5, 0.5, 0.5},
        .shape = array.shape,
        .to = to,
        .first_bad = device_copy_of(stream, &(uint64_t){UINT64_MAX}, sizeof(uint64_t)),
    };
    if (array.across != NO_AXIS) {
        filling.offset[array.across] = array.offset;
    }
    const bool filled = problem_is_sound(problem) && fill_in_bands(problem, field, filling);
    device_release(stream, nodes);
    device_release(stream, filling.first_bad);
    return filled;
}

typedef struct {
    relax_problem *problem;
    grid_shape shape;
    void *to;
    double *staging;
} array_loader;

static void load_part(void *context, const grid_field_part *part)
{
    const array_loader *const self = context;
    device_write(self->problem->run->stream, self->staging, part->values,
                 (size_t)part->count * sizeof(double));
    problem_run(self->problem, task_unpack(self->shape, self->to, self->staging, part->first, part->count,
                                           part->fortran_order));
}

static bool load_file(relax_problem *problem, const grid_field *field, layout array, void *to)
{
    job_run *const run = problem->run;
    const size_t staged = (size_t)lesser(shape_cells(array.shape), FIELD_PART_VALUES);
    array_loader loader = {problem, array.shape, to, device_allocate(run->stream, staged * sizeof(double))};
    const bool loaded =
        loader.staging != NULL && grid_field_visit(field, run->inputs, &problem->spec->grid.box, array.across,
                                                   (grid_field_visitor){load_part, &loader}, &run->why);
    device_release(run->stream, loader.staging);
    return loaded;
}

/* A formula without variables, such as "1/0", has not been refused yet. */
static bool check_uniform(relax_problem *problem, const grid_field *field)
{
    const double value = formula_constant_value(&field->formula.program);
    return value == field->typical || grid_field_refuse_value(field, value, "", &problem->run->why);
}

static bool load(relax_problem *problem, const grid_field *field, layout array, void *to)
{
    if (!problem_is_sound(problem)) {
        return false;
    }
    if (grid_field_is_uniform(field)) {
        problem_run(problem, task_combine(array.shape, to, 0, NULL, 0, NULL, field->typical));
        return check_uniform(problem, field);
    }
    return field->form == FIELD_ARRAY ? load_file(problem, field, array, to)
                                      : load_formula(problem, field, array, to);
}

bool fields_load_cells(relax_problem *problem, const grid_field *field, void *to)
{
    return load(problem, field, (layout){problem->spec->grid.box.shape, .across = NO_AXIS}, to);
}

static bool is_zero(const grid_field *field)
{
    return field->form == FIELD_ABSENT || (field->form == FIELD_NUMBER && field->typical == 0);
}

static bool load_into_zeros(relax_problem *problem, int id, void *to)
{
    return is_zero(&problem->spec->fields[id]) || fields_load_cells(problem, &problem->spec->fields[id], to);
}

static bool load_alpha(relax_problem *problem)
{
    const grid_field *const alpha = &problem->spec->fields[FIELD_ALPHA];
    relax_level *const level = &problem->level;
    if (grid_field_is_uniform(alpha)) {
        return check_uniform(problem, alpha);
    }
    if (alpha->form == FIELD_ARRAY && !fields_load_cells(problem, alpha, problem->spare)) {
        return false;
    }
    for (int axis = 0; axis < problem->spec->grid.box.dimensions; axis++) {
        const layout faces = {shape_of_faces(level->shape, axis), axis, 0};
        level->alphas[axis] = problem_allocate_array(problem, faces.shape);
        if (alpha->form == FIELD_ARRAY) {
            problem_run(problem, task_harmonic_faces(level, level->alphas[axis], problem->spare, axis));
        } else if (!load(problem, alpha, faces, level->alphas[axis])) {
            return false;
        }
    }
    return true;
}

static bool load_lambda(relax_problem *problem)
{
    const grid_field *const lambda = &problem->spec->fields[FIELD_LAMBDA];
    relax_level *const level = &problem->level;
    if (grid_field_is_uniform(lambda)) {
        return check_uniform(problem, lambda);
    }
    void *const lambdas = problem_allocate_array(problem, level->shape);
    if (!fields_load_cells(problem, lambda, lambdas)) {
        return false;
    }
    /* One that is 0 everywhere may leave the problem singular. */
    if (problem_magnitude(problem, level->shape, lambdas) > 0) {
        level->lambdas = lambdas;
    }
    return true;
}

static bool load_wall(relax_problem *problem, int axis, int side)
{
    const relax_spec *const spec = problem->spec;
    const grid_field *const data = grid_boundary_values(&spec->boundary, axis, side);
    const int cells = spec->grid.box.shape.cells[axis];
    problem->walls.spacing[axis] = spec->grid.box.size[axis] / cells;
    if (is_zero(data)) {
        return true;
    }
    const layout wall = {shape_of_wall(spec->grid.box.shape, axis), axis, side * cells};
    problem->walls.values[axis][side] = problem_allocate_array(problem, wall.shape);
    if (!load(problem, data, wall, problem->walls.values[axis][side])) {
        return false;
    }
    problem_run(problem, task_fold_wall(&problem->level, problem->load, &problem->walls, axis, side));
    return true;
}

static relax_tally summarise_load(relax_problem *problem)
{
    return problem_tally(problem, task_summarise(problem->level.shape, problem->load, NULL, 0));
}

/*
 * A mean that is only rounding must not be spread over all cells where alpha varies: in those that hardly
 * conduct, it would be a large source. Conjugate gradients take it from those that conduct best.
 */
static void remove_mean(relax_problem *problem, double squares)
{
    const grid_shape shape = problem->level.shape;
    const double cells = (double)shape_cells(shape);
    const relax_tally summary = summarise_load(problem);
    const double usual = sqrt(fmax(squares, summary.sums[SUM_OF_SQUARES]) / cells);
    const double rounding = usual * fmax(FORMULA_ROUNDING, problem_epsilon(problem));
    problem->mean_removed = summary.sums[SUM_OF_VALUES] / cells;
    if (problem->level.alphas[0] == NULL || fabs(problem->mean_removed) > rounding) {
        /* Twice, as what rounding leaves of a large mean may be much of what is left. */
        problem_run(problem,
                    task_combine(shape, problem->load, 1, problem->load, 0, NULL, -problem->mean_removed));
        problem->mean_removed += problem_centre(problem, problem->load);
    }
}

/* `squares` are those of the right-hand side, which the walls' inflow may have cancelled since. */
static void make_compatible(relax_problem *problem, double squares)
{
    remove_mean(problem, squares);
    if (!is_zero(&problem->spec->fields[FIELD_INITIAL])) {
        problem_centre(problem, problem->solution);
    }

    const relax_tally left = summarise_load(problem);
    problem->largest_load = summary_magnitude(left);
    problem->load_squares = left.sums[SUM_OF_SQUARES];
    const double usual =
        sqrt(fmax(squares, problem->load_squares) / (double)shape_cells(problem->level.shape));
    if (fabs(problem->mean_removed) > usual * fmax(FORMULA_ROUNDING, 32 * problem_epsilon(problem))) {
        run_warn(problem->run, "incompatible",
                 "with no Dirichlet wall and lambda 0, rhs must balance the inflow through the walls; %g was "
                 "subtracted from it everywhere",
                 problem->mean_removed);
    }
}

/* A source that has underflowed would pass for none, and u = 0 for its solution. */
static bool check_source_is_kept(relax_problem *problem)
{
    const grid_field *const rhs = &problem->spec->fields[FIELD_RHS];
    const bool underflows =
        problem->spec->grid.precision.value == GRID_FP32 && rhs->typical != 0 && (float)rhs->typical == 0;
    return !underflows || problem->largest_load > 0 ||
           fail(&problem->run->why, FAIL_INVALID, rhs->given.key,
                "rhs is about %.2g, which is 0 in fp32; choose other units or fp64", rhs->typical);
}

bool fields_load_all(relax_problem *problem)
{
    const relax_spec *const spec = problem->spec;
    const grid_field *const exact = &spec->fields[FIELD_EXACT];
    problem->level = level_of(spec, spec->grid.box.shape);

    /* `exact` is loaded again at the end, but a fault in it should not wait until then. */
    if (!load_into_zeros(problem, FIELD_RHS, problem->load) ||
        !load_into_zeros(problem, FIELD_INITIAL, problem->solution) || !load_alpha(problem) ||
        !load_lambda(problem) ||
        (exact->form == FIELD_FORMULA && !fields_load_cells(problem, exact, problem->spare))) {
        return false;
    }
    const bool is_tested = spec->iterations.origin == ABSENT;
    problem->is_centred = is_tested && problem_is_singular(problem);
    const double squares = is_tested ? summarise_load(problem).sums[SUM_OF_SQUARES] : 0;
    for (int wall = 0; wall < 2 * spec->grid.box.dimensions; wall++) {
        if (!load_wall(problem, wall / 2, wall % 2)) {
            return false;
        }
    }
    if (problem->is_centred) {
        make_compatible(problem, squares);
    } else if (is_tested) {
        const relax_tally folded = summarise_load(problem);
        problem->largest_load = summary_magnitude(folded);
        problem->load_squares =
            box_has_dirichlet_wall(&spec->grid.box) ? squares : folded.sums[SUM_OF_SQUARES];
    }
    return problem_is_sound(problem) && (!is_tested || check_source_is_kept(problem));
}
