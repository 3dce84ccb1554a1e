/* Turns a model's programs into the interpreter's instructions. */
#include "gpu/kinds/evolve/cuda/interpreter.h"
#include "gpu/kinds/evolve/model/registers.h"
#include "gpu/kinds/evolve/ops/reflection.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    NO_VALUE = NO_SLOT
};

/* Values are named by the instructions that make them, until they are given slots. */
typedef struct {
    const evolve_model *model;
    const evolve_program *program;
    int held;         /* the value in the accumulator, or NO_VALUE */
    bool *needs_slot; /* by value */
} encoder;

static bool is_number(const encoder *self, int value)
{
    return self->program->instructions[value].operation == OP_NUMBER;
}

static bytecode_kind kind_of(evolve_operation operation)
{
    // clang-format off
    switch (operation) {
    case OP_ADD:      return CODE_ADD;
    case OP_MULTIPLY: return CODE_MULTIPLY;
    case OP_SUBTRACT: return CODE_SUBTRACT;
    case OP_FMA:      return CODE_FMA;
    case OP_NUMBER:   return CODE_NUMBER;
    case OP_LOAD:     return CODE_LOAD;
    case OP_STORE:    return CODE_STORE;
    case OP_CHECK:    return CODE_CHECK;
    default:          return evolve_arity(operation) == 0 ? CODE_LEAF : CODE_FUNCTION;
    }
    // clang-format on
}

static void swap(int *a, int *b)
{
    const int first = *a;
    *a = *b;
    *b = first;
}

/* Of arithmetic: puts the accumulator first and a number second, which then need no slot. */
static void order_operands(const encoder *self, bytecode *encoded)
{
    int *const operands = encoded->operands;
    if (operands[0] != self->held && (operands[1] == self->held || is_number(self, operands[0]))) {
        swap(&operands[0], &operands[1]);
        encoded->kind = encoded->kind == CODE_SUBTRACT ? CODE_SUBTRACT_FROM : encoded->kind;
    }
    if (encoded->kind == CODE_FMA && operands[2] == self->held) {
        swap(&operands[0], &operands[2]);
        encoded->kind = CODE_FMA_ONTO;
    }
    if (is_number(self, operands[1])) {
        encoded->number = (real)self->program->instructions[operands[1]].number;
        operands[1] = NO_VALUE;
    }
}

static void use_accumulator(encoder *self, int position, bytecode *encoded)
{
    const int first = encoded->operands[0];
    if (first == self->held) {
        encoded->operands[0] = NO_VALUE;
    }
    if (encoded->kind == CODE_STORE || encoded->kind == CODE_CHECK) {
        self->held = first;
    } else if (encoded->kind != CODE_NUMBER) {
        self->held = position;
    }
}

static plain_ghost find_plain_ghost(const evolve_model *model, const evolve_instruction *load)
{
    const int wall = plain_wall_of(model, load);
    if (wall < 0) {
        return (plain_ghost){0};
    }
    const int axis = wall / 2;
    const grid_shape shape = model->box.shape;
    const evolve_wall *const rule = &model->fields[field_of(load->index)].walls[axis][wall % 2].rule;
    const reflection found = reflection_of(rule, shape.cells[axis], wall % 2 == 0 ? -1 : shape.cells[axis]);
    const int beside_wall = wall % 2 == 0 ? 0 : shape.cells[axis] - 1;
    return (plain_ghost){(found.image - beside_wall) * shape_stride(shape, axis), found.sign, found.shift,
                         true};
}

static bytecode encode(encoder *self, int position)
{
    const grid_shape shape = self->model->box.shape;
    const evolve_instruction *const instruction = &self->program->instructions[position];
    const int8_t *const offset = instruction->offset;
    bytecode encoded = {
        .kind = kind_of(instruction->operation),
        .index = instruction->index,
        .number = (real)instruction->number,
        .distance = shape_index(shape, (grid_cell){{offset[0], offset[1], offset[2]}}),
        .mask = offset_mask(offset[0], offset[1], offset[2]) | NOT_A_CELL,
        .offset = {offset[0], offset[1], offset[2]},
        .is_lasting = instruction->is_lasting,
        .operation = instruction->operation,
    };
    for (int k = 0; k < 3; k++) {
        encoded.operands[k] = k < evolve_arity(instruction->operation) ? instruction->operands[k] : NO_VALUE;
    }
    if (encoded.kind == CODE_LOAD) {
        encoded.ghost = find_plain_ghost(self->model, instruction);
    } else if (encoded.kind < CODE_NUMBER) {
        order_operands(self, &encoded);
    }
    use_accumulator(self, position, &encoded);
    for (int k = 0; k < 3; k++) {
        if (encoded.operands[k] != NO_VALUE) {
            self->needs_slot[encoded.operands[k]] = true;
        }
    }
    return encoded;
}

/* Replaces values by their slots, and leaves out the numbers that need none. */
static interpreted_program give_slots(const encoder *self, bytecode *encoded)
{
    const size_t count = (size_t)self->program->count;
    int *const run_at = must_allocate(2 * (count + 1) * sizeof *run_at);
    int *const slots = run_at + count;
    for (int i = 0; i < self->program->count; i++) {
        run_at[i] = is_number(self, i) && !self->needs_slot[i] ? -1 : i;
    }
    interpreted_program made = {.slots = (int)greater(assign_registers(self->program, run_at, slots), 1)};
    for (int i = 0; i < self->program->count; i++) {
        bytecode instruction = encoded[i];
        instruction.result = self->needs_slot[i] ? slots[i] : NO_SLOT;
        for (int k = 0; k < 3; k++) {
            instruction.operands[k] =
                instruction.operands[k] != NO_VALUE ? slots[instruction.operands[k]] : NO_SLOT;
        }
        if (run_at[i] == i) {
            encoded[made.count++] = instruction;
        }
    }
    free(run_at);
    return made;
}

static interpreted_program encode_program(const evolve_model *model, const evolve_program *program,
                                          bytecode *encoded)
{
    encoder self = {model, program, NO_VALUE, must_allocate(((size_t)program->count + 1) * sizeof(bool))};
    for (int i = 0; i < program->count; i++) {
        encoded[i] = encode(&self, i);
    }
    const interpreted_program made = give_slots(&self, encoded);
    free(self.needs_slot);
    return made;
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
        self->programs[id] = encode_program(model, &model->programs[id], encoded + first);
        self->programs[id].instructions = self->instructions + first;
        first += (size_t)model->programs[id].count;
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
