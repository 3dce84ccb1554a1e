/* Turns a model's programs into the interpreter's instructions. */
#include "gpu/kinds/evolve/cuda/interpreter.h"
#include "gpu/kinds/evolve/model/registers.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

static bytecode encode(const evolve_instruction *instruction, grid_shape shape, const int *slots,
                       int position)
{
    const int8_t *const offset = instruction->offset;
    bytecode encoded = {
        .operation = (int)instruction->operation,
        .result = slots[position] != NO_REGISTER ? slots[position] : 0,
        .index = instruction->index,
        .offset = {offset[0], offset[1], offset[2]},
        .is_lasting = instruction->is_lasting,
        .mask = offset_mask(offset[0], offset[1], offset[2]),
        .distance = shape_index(shape, (grid_cell){{offset[0], offset[1], offset[2]}}),
        .number = (real)instruction->number,
    };
    for (int operand = 0; operand < evolve_arity(instruction->operation); operand++) {
        encoded.operands[operand] = slots[instruction->operands[operand]];
    }
    return encoded;
}

/* Returns how many slots it needs. */
static int encode_program(const evolve_program *program, grid_shape shape, bytecode *encoded)
{
    int *const slots = must_allocate(((size_t)program->count + 1) * sizeof *slots);
    const int slot_count = assign_registers(program, NULL, slots);
    for (int i = 0; i < program->count; i++) {
        encoded[i] = encode(&program->instructions[i], shape, slots, i);
    }
    free(slots);
    return (int)greater(slot_count, 1);
}

bool IN_PRECISION(interpreter_open)(evolve_interpreter *self, const evolve_model *model)
{
    size_t total = 1;
    for (int id = 0; id < model->program_count; id++) {
        total += (size_t)model->programs[id].count;
    }
    self->instructions = device_allocate(self->stream, total * sizeof(bytecode));
    if (self->instructions == NULL) {
        return false;
    }
    bytecode *const encoded = must_allocate(total * sizeof *encoded);
    size_t first = 0;
    for (int id = 0; id < model->program_count; id++) {
        const evolve_program *const program = &model->programs[id];
        const int slots = encode_program(program, model->box.shape, encoded + first);
        self->programs[id] = (interpreted_program){self->instructions + first, program->count, slots};
        first += (size_t)program->count;
    }
    device_write(self->stream, self->instructions, encoded, total * sizeof *encoded);
    free(encoded);
    return true;
}

void IN_PRECISION(interpreter_close)(evolve_interpreter *self)
{
    device_release(self->stream, self->instructions);
    device_release(self->stream, self->spilled_slots);
}
