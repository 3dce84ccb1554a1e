#include "gpu/kinds/evolve/nvrtc/summary.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

/* About the machine instructions of an operation, in fp32. */
static int operation_weight(evolve_operation operation)
{
    // clang-format off
    static const int WEIGHTS[EVOLVE_OPERATIONS] = {
        [OP_AT_WALL] = 1, [OP_RANDOM] = DRAW_WEIGHT, [OP_CHECK] = 1,
        [OP_ADD] = 1, [OP_SUBTRACT] = 1, [OP_MULTIPLY] = 1, [OP_FMA] = 1, [OP_DIVIDE] = 12, [OP_SQRT] = 12,
        [OP_FLOOR] = 2, [OP_CEIL] = 2, [OP_ROUND] = 4, [OP_SIGN] = 4, [OP_MIN] = 3, [OP_MAX] = 3,
        [OP_LESS] = 1, [OP_LESS_EQUAL] = 1, [OP_EQUAL] = 1, [OP_NOT_EQUAL] = 1, [OP_SELECT] = 2, [OP_IF] = 3,
        [OP_HARMONIC_MEAN] = 20, [OP_HYPOT] = 30, [OP_MOD] = 80, [OP_POWER] = 90,
        [OP_EXP] = 22, [OP_LOG] = 40, [OP_LOG10] = 55, [OP_SIN] = 35, [OP_COS] = 35, [OP_TAN] = 50,
        [OP_ASIN] = 55, [OP_ACOS] = 55, [OP_ATAN] = 40, [OP_ATAN2] = 45, [OP_SINH] = 45, [OP_COSH] = 35,
        [OP_TANH] = 40, [OP_ERF] = 80, [OP_ERFC] = 90,
    };
    // clang-format on
    return WEIGHTS[operation];
}

static bool is_interpreted_by_call(evolve_operation operation)
{
    // clang-format off
    static const bool IS_INLINE[EVOLVE_OPERATIONS] = {
        [OP_NUMBER] = true, [OP_LOAD] = true, [OP_STORE] = true, [OP_CHECK] = true,
        [OP_ADD] = true, [OP_SUBTRACT] = true, [OP_MULTIPLY] = true, [OP_FMA] = true,
        [OP_NEGATE] = true, [OP_ABS] = true, [OP_MIN] = true, [OP_MAX] = true,
        [OP_LESS] = true, [OP_EQUAL] = true, [OP_SELECT] = true,
    };
    // clang-format on
    return !IS_INLINE[operation];
}

static void note_load(array_use *use, const evolve_instruction *load)
{
    int axes_left = 0;
    for (int axis = 0; axis < AXES; axis++) {
        use->reach[axis] = (int)greater(use->reach[axis], abs(load->offset[axis]));
        axes_left += load->offset[axis] != 0;
    }
    use->is_loaded = true;
    use->has_corners |= axes_left > 1;
}

bool is_fixed_array(const evolve_model *model, int array)
{
    if (field_of(array) == PIXEL_FIELD) {
        return true;
    }
    const model_field *const field = &model->fields[field_of(array)];
    bool is_fixed = !field->is_advanced && field->value == NULL;
    for (int wall = 0; wall < 2 * AXES; wall++) {
        is_fixed &= !field->walls[wall / 2][wall % 2].names_time;
    }
    return is_fixed;
}

/* What a value varies with. */
enum {
    WITH_PLACE = 1,
    WITH_TIME = 2,
    WITH_BOTH = WITH_PLACE | WITH_TIME
};

/* `earlier` has that of each earlier instruction. */
static int variation_of(const evolve_model *model, const evolve_instruction *instruction, const int *earlier)
{
    switch (instruction->operation) {
    case OP_TIME:
    case OP_STEP:
        return WITH_TIME;
    case OP_INDEX:
    case OP_AT_WALL:
        return WITH_PLACE;
    case OP_LOAD:
        return is_fixed_array(model, instruction->index) ? WITH_PLACE : WITH_BOTH;
    case OP_RANDOM:
    case OP_STORE:
    case OP_CHECK:
        return WITH_BOTH;
    default:
        break;
    }
    int variation = 0;
    for (int k = 0; k < evolve_arity(instruction->operation); k++) {
        variation |= earlier[instruction->operands[k]];
    }
    return variation;
}

static void find_shared_work(const evolve_model *model, program_summary *summary)
{
    const evolve_program *const program = summary->program;
    int *const variations = must_allocate((size_t)program->count * sizeof *variations);
    bool *const is_handed_on = must_allocate((size_t)program->count * sizeof *is_handed_on);
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const instruction = &program->instructions[i];
        const int weight = operation_weight(instruction->operation);
        variations[i] = variation_of(model, instruction, variations);
        summary->fixed_weight += (variations[i] & WITH_TIME) == 0 ? weight : 0;
        summary->uniform_weight += variations[i] == WITH_TIME ? weight : 0;
        for (int k = 0; k < evolve_arity(instruction->operation) && variations[i] == WITH_BOTH; k++) {
            const int operand = instruction->operands[k];
            summary->fixed_values += variations[operand] == WITH_PLACE && !is_handed_on[operand];
            is_handed_on[operand] = true;
        }
    }
    free(variations);
    free(is_handed_on);
}

void summarise_program(const evolve_model *model, const evolve_program *program, program_summary *summary)
{
    *summary = (program_summary){.program = program};
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const instruction = &program->instructions[i];
        summary->weight += operation_weight(instruction->operation);
        summary->draws += instruction->operation == OP_RANDOM;
        summary->calls += is_interpreted_by_call(instruction->operation);
        if (instruction->operation == OP_LOAD) {
            note_load(&summary->arrays[instruction->index], instruction);
            summary->loads++;
        } else if (instruction->operation == OP_STORE) {
            summary->arrays[instruction->index].is_stored = true;
        }
    }
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        summary->loaded_arrays += summary->arrays[array].is_loaded;
        summary->stored_arrays += summary->arrays[array].is_stored;
    }
    find_shared_work(model, summary);
}
