#include "gpu/kinds/evolve/nvrtc/program_text.h"

#include "gpu/kinds/evolve/nvrtc/shapes.h"

#include <math.h>

#define NAME_OF(operation, function) [operation] = #function,

static const char *const FUNCTION_NAMES[EVOLVE_OPERATIONS] = {
    // clang-format off
    EVOLVE_UNARY_OPERATIONS(NAME_OF)
    EVOLVE_BINARY_OPERATIONS(NAME_OF)
    EVOLVE_TERNARY_OPERATIONS(NAME_OF)
    // clang-format on
};

/* `passed` are those before it. */
static bool is_passed(const evolve_instruction *instruction, int passed)
{
    return instruction->operation == OP_NUMBER && !instruction->is_literal && passed < MAX_PASSED_NUMBERS;
}

int list_passed_numbers(const evolve_program *program, double *numbers, int count)
{
    for (int i = 0; i < program->count; i++) {
        if (is_passed(&program->instructions[i], count)) {
            numbers[count++] = program->instructions[i].number;
        }
    }
    return count;
}

/* In hexadecimal, which is exact. */
static void write_literal(FILE *out, double number)
{
    if (isfinite(number)) {
        fprintf(out, "(real)%a", number);
    } else {
        fprintf(out, "%s(real)%s", signbit(number) ? "-" : "", isnan(number) ? "NAN" : "INFINITY");
    }
}

static void write_call(FILE *out, const evolve_instruction *call)
{
    fputs(FUNCTION_NAMES[call->operation], out);
    for (int operand = 0; operand < evolve_arity(call->operation); operand++) {
        fprintf(out, "%sv%d", operand == 0 ? "(" : ", ", call->operands[operand]);
    }
    fputc(')', out);
}

static void write_operation(FILE *out, const evolve_instruction *instruction, int position,
                            const program_style *style)
{
    switch (instruction->operation) {
    case OP_NUMBER:
        write_literal(out, instruction->number);
        break;
    case OP_TIME:
        fputs("(real)time", out);
        break;
    case OP_STEP:
        fputs("(real)step", out);
        break;
    case OP_INDEX:
        fprintf(out, "(real)cell.at[%d]", instruction->index);
        break;
    case OP_AT_WALL:
        fprintf(out, "at_wall(common.task.shape, %d, cell.at[%d])", instruction->index,
                instruction->index / 2);
        break;
    case OP_RANDOM:
    case OP_LOAD:
    case OP_STORE:
    case OP_CHECK:
        style->write_access(out, instruction, position, style->context);
        break;
    default:
        write_call(out, instruction);
    }
}

void write_instructions(FILE *out, const evolve_program *program, const program_style *style)
{
    int passed = style->first_number;
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const instruction = &program->instructions[i];
        fprintf(out, "%*s", style->indent, "");
        if (instruction->operation != OP_STORE && instruction->operation != OP_CHECK) {
            fprintf(out, "const real v%d = ", i);
        }
        if (is_passed(instruction, passed)) {
            fprintf(out, "common.numbers[%d]", passed++);
        } else {
            write_operation(out, instruction, i, style);
        }
        fputs(";\n", out);
    }
}
