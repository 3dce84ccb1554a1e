#include "gpu/kinds/evolve/nvrtc/summary.h"

#include <stdlib.h>

/* About the machine instructions of an operation, in fp32. */
static int operation_weight(evolve_operation operation)
{
    // clang-format off
    static const int WEIGHTS[EVOLVE_OPERATIONS] = {
        [OP_AT_WALL] = 1, [OP_RANDOM] = 16, [OP_CHECK] = 1,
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
    const bool is_arithmetic =
        operation == OP_ADD || operation == OP_SUBTRACT || operation == OP_MULTIPLY || operation == OP_FMA;
    const bool is_access = operation == OP_LOAD || operation == OP_STORE || operation == OP_CHECK;
    return !is_arithmetic && !is_access && operation != OP_NUMBER;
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

void summarise_program(const evolve_program *program, program_summary *summary)
{
    *summary = (program_summary){.program = program};
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const instruction = &program->instructions[i];
        summary->weight += operation_weight(instruction->operation);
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
}
