#include "gpu/kinds/evolve/model/assemble.h"

#include "gpu/kinds/evolve/model/lower.h"
#include "protocol/kinds/evolve/traits.h"

#include <stdlib.h>

/* One working out of the rates, from the fields in `from`. It leaves those for the next one in `to`. */
typedef struct {
    double time_in_step;
    evolve_copy from;
    evolve_copy to;
} method_stage;

static const method_stage METHODS[][4] = {
    [EVOLVE_EULER] = {{0, COPY_NOW, COPY_NEXT}},
    [EVOLVE_HEUN] = {{0, COPY_NOW, COPY_STAGE}, {1, COPY_STAGE, COPY_NEXT}},
    [EVOLVE_RK4] = {{0, COPY_NOW, COPY_STAGE},
                    {0.5, COPY_STAGE, COPY_NEXT},
                    {0.5, COPY_NEXT, COPY_STAGE},
                    {1, COPY_STAGE, COPY_NEXT}},
};

typedef struct {
    evolve_model *model;
    const evolve_spec *spec;
    program_builder builder;

    /* Of the `value` fields: which a step needs, and which of those it needs at a neighbour. */
    bool is_needed[EVOLVE_MAX_FIELDS];
    bool is_stored[EVOLVE_MAX_FIELDS];
} assembler;

static bool is_value(const assembler *self, int field)
{
    return evolve_field_at(self->spec, field)->role == ROLE_VALUE;
}

static formula_lowering begin_program(assembler *self, evolve_copy from)
{
    return (formula_lowering){.from = {&self->builder, self->spec, from}};
}

static const evolve_program *finish_program(assembler *self, double time_in_step)
{
    evolve_model *const model = self->model;
    evolve_program *const program = &model->programs[model->program_count];
    *program = build_finish(&self->builder, model->is_single);
    program->id = model->program_count++;
    program->time_in_step = time_in_step;
    return program;
}

static const evolve_program *finish_storing(assembler *self, int array, int value)
{
    build_store(&self->builder, array, value);
    return finish_program(self, 0);
}

static const evolve_program *assemble_value(assembler *self, formula_lowering lowering, int field,
                                            double time_in_step)
{
    const int value = lower_rule(&lowering, field);
    build_store(&self->builder, array_of(field, COPY_NOW), value);
    build_check(&self->builder, field, value, false);
    return finish_program(self, time_in_step);
}

/* ---- The step ---- */

static void note_reads(assembler *self, const formula *tree)
{
    for (const formula_node *node = tree->nodes; node < tree->nodes + tree->count; node++) {
        if (!formula_reads_field(node->operation)) {
            continue;
        }
        const bool is_at_cell = node->offset[0] == 0 && node->offset[1] == 0 && node->offset[2] == 0;
        self->is_needed[node->index] = true;
        self->is_stored[node->index] |= node->operation != FORMULA_FIELD || !is_at_cell;
        if (node->operation == FORMULA_DIFFUSE) {
            self->is_needed[node->coefficient] = self->is_stored[node->coefficient] = true;
        }
    }
}

static void find_needed_values(assembler *self)
{
    for (int field = 0; field < self->model->field_count; field++) {
        if (self->model->fields[field].is_advanced) {
            note_reads(self, &evolve_field_at(self->spec, field)->rule->program);
        }
    }
    for (int field = self->model->field_count - 1; field >= 0; field--) {
        if (is_value(self, field) && self->is_needed[field]) {
            note_reads(self, &evolve_field_at(self->spec, field)->rule->program);
        }
    }
}

static formula_lowering begin_stage(assembler *self, evolve_copy from)
{
    formula_lowering lowering = begin_program(self, from);
    for (int field = 0; field < self->model->field_count; field++) {
        lowering.is_inlined[field] = is_value(self, field) && !self->is_stored[field];
    }
    return lowering;
}

static int load_copy(assembler *self, int field, evolve_copy copy)
{
    return build_leaf(&self->builder, (evolve_instruction){OP_LOAD, .index = array_of(field, copy)});
}

/* start + share * dt * rate */
static int moved_by(assembler *self, int start, double share, int rate)
{
    const int length = build_number(&self->builder, share * self->model->dt, false);
    return build_ternary(&self->builder, OP_FMA, length, rate, start);
}

/* u + dt (k1 + k2) / 2, as the mean of u and the first stage's u + dt k1, which saves an array. */
static int finish_heun(assembler *self, int field, int start, int rate)
{
    program_builder *const builder = &self->builder;
    const int sum = build_binary(builder, OP_ADD, start, load_copy(self, field, COPY_STAGE));
    return moved_by(self, build_binary(builder, OP_MULTIPLY, build_literal(builder, 0.5), sum), 0.5, rate);
}

/* COPY_SUM gathers k1 + 2 k2 + 2 k3. */
static int advance_by_rk4(assembler *self, int field, int stage, int start, int rate)
{
    program_builder *const builder = &self->builder;
    const int before = load_copy(self, field, COPY_SUM);
    if (stage == 3) {
        return moved_by(self, start, 1.0 / 6, build_binary(builder, OP_ADD, before, rate));
    }
    const int sum =
        stage == 0 ? rate : build_ternary(builder, OP_FMA, build_literal(builder, 2), rate, before);
    build_store(builder, array_of(field, COPY_SUM), sum);
    return moved_by(self, start, METHODS[EVOLVE_RK4][stage + 1].time_in_step, rate);
}

static int advance_by_rate(assembler *self, int field, int stage, int rate)
{
    const int start = load_copy(self, field, COPY_NOW);
    if (self->spec->method.value == EVOLVE_RK4) {
        return advance_by_rk4(self, field, stage, start, rate);
    }
    return stage == 0 ? moved_by(self, start, 1, rate) : finish_heun(self, field, start, rate);
}

static void assemble_stage(assembler *self, int stage)
{
    evolve_model *const model = self->model;
    const method_stage method = METHODS[self->spec->method.value][stage];
    for (int field = 0; field < model->field_count; field++) {
        if (is_value(self, field) && self->is_stored[field]) {
            model->stages[model->stage_count++] =
                assemble_value(self, begin_stage(self, method.from), field, method.time_in_step);
        }
    }
    formula_lowering lowering = begin_stage(self, method.from);
    const bool has_rates = self->spec->has_rates;
    for (int field = 0; field < model->field_count; field++) {
        if (!model->fields[field].is_advanced) {
            continue;
        }
        const int rule = lower_rule(&lowering, field);
        const int value = has_rates ? advance_by_rate(self, field, stage, rule) : rule;
        build_store(&self->builder, array_of(field, method.to), value);
        if (stage == evolve_stages(self->spec) - 1) {
            build_check(&self->builder, field, value, has_rates);
        }
    }
    model->stages[model->stage_count++] = finish_program(self, method.time_in_step);
}

/* ---- The rest ---- */

static model_wall assemble_wall(assembler *self, const evolve_field_wall *given, int axis, int side)
{
    const double spacing = box_spacing(&self->model->box, axis);
    const formula *const tree = &given->values->formula.program;
    model_wall wall = {{given->type, .distance = {spacing, 3 * spacing}},
                       .has_values = evolve_wall_varies(given)};
    if (grid_field_is_uniform(given->values)) {
        const double value = formula_constant_value(tree);
        wall.rule.value = self->model->is_single ? (double)(float)value : value;
    } else if (given->values->form == FIELD_FORMULA) {
        formula_lowering lowering = begin_program(self, COPY_NOW);
        wall.program = finish_storing(self, RESULT_ARRAY, lower_wall(&lowering, tree, axis, side));
        wall.names_time = formula_uses(tree, WALL_VARIABLE_TIME);
    }
    return wall;
}

static void assemble_field(assembler *self, int index)
{
    const evolve_field *const given = evolve_field_at(self->spec, index);
    model_field *const field = &self->model->fields[index];
    field->is_advanced = given->role == ROLE_RATE || given->role == ROLE_NEXT;
    for (int copy = 0; copy < evolve_copies(self->spec, index); copy++) {
        self->model->has_array[array_of(index, (evolve_copy)copy)] = true;
    }
    for (int wall = 0; wall < 2 * self->model->box.dimensions; wall++) {
        field->walls[wall / 2][wall % 2] =
            assemble_wall(self, &given->walls[wall / 2][wall % 2], wall / 2, wall % 2);
    }
    formula_lowering lowering = begin_program(self, COPY_NOW);
    if (given->initial.formula.origin != ABSENT) {
        field->initial = finish_storing(self, array_of(index, COPY_NOW), lower_initial(&lowering, index));
    }
    if (given->role == ROLE_VALUE) {
        field->value = assemble_value(self, lowering, index, 0);
    }
}

void evolve_model_assemble(evolve_model *model, const evolve_spec *spec)
{
    *model = (evolve_model){
        .box = spec->grid.box,
        .is_single = spec->grid.precision.value == GRID_FP32,
        .dt = spec->step_length,
        .steps = (uint64_t)spec->step_count,
        .steps_between_records = (uint64_t)evolve_record_interval(spec),
        .field_count = spec->field_count,
        .measure_count = (int)spec->measure.count,
    };
    assembler self = {.model = model, .spec = spec};
    bool has_step = false;
    for (int field = 0; field < model->field_count; field++) {
        assemble_field(&self, field);
        has_step |= model->fields[field].is_advanced;
    }
    model->has_array[array_of(PIXEL_FIELD, COPY_NOW)] = evolve_names(spec, VARIABLE_PIXEL);

    find_needed_values(&self);
    for (int stage = 0; has_step && stage < evolve_stages(spec); stage++) {
        assemble_stage(&self, stage);
    }
    for (int index = 0; index < model->measure_count; index++) {
        formula_lowering lowering = begin_program(&self, COPY_NOW);
        const int value = lower_measure(&lowering, &evolve_measure_at(spec, (size_t)index)->program);
        model->measures[index] = finish_storing(&self, RESULT_ARRAY, value);
    }
}

void evolve_model_free(evolve_model *model)
{
    for (int id = 0; id < model->program_count; id++) {
        free(model->programs[id].instructions);
    }
    model->program_count = 0;
}
