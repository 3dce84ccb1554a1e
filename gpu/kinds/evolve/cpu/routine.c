#include "gpu/kinds/evolve/cpu/routine.h"

#include "gpu/kinds/evolve/model/registers.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    SHARED = -1 /* in `run_at` */
};

/* What is known of an instruction. */
typedef struct {
    int uses;
    bool has_absorbed;
    block_kernel *kernel;
    int operand_count;
    int operands[MAX_KERNEL_OPERANDS];
    int stored_to;
    value_place place;
} instruction_plan;

typedef struct {
    const evolve_instruction *instructions;
    instruction_plan *plans;
    int *run_at; /* as in registers.h */
} planner;

static bool is_shared(const planner *self, const evolve_instruction *instruction)
{
    if (instruction->operation <= OP_CHECK) {
        return instruction->operation <= OP_STEP;
    }
    bool are_all_shared = true;
    for (int k = 0; k < evolve_arity(instruction->operation); k++) {
        are_all_shared &= self->run_at[instruction->operands[k]] == SHARED;
    }
    return are_all_shared;
}

static void plan_alone(planner *self, int index)
{
    const evolve_instruction *const instruction = &self->instructions[index];
    instruction_plan *const plan = &self->plans[index];
    self->run_at[index] = is_shared(self, instruction) ? SHARED : index;
    plan->kernel = instruction->operation > OP_CHECK ? kernel_of(instruction->operation) : NULL;
    plan->operand_count = evolve_arity(instruction->operation);
    plan->stored_to = NO_ARRAY;
    for (int k = 0; k < plan->operand_count; k++) {
        plan->operands[k] = instruction->operands[k];
        self->plans[plan->operands[k]].uses++;
    }
    if (instruction->operation == OP_STORE) {
        self->plans[plan->operands[0]].stored_to = instruction->index;
    }
}

static bool can_be_absorbed(const planner *self, int index)
{
    return self->run_at[index] == index && self->plans[index].uses == 1 && !self->plans[index].has_absorbed;
}

/* The inner instruction's operands go into the outer one's, from `first`. Returns the place after them. */
static int absorb(planner *self, int outer, int inner, int first)
{
    const instruction_plan *const absorbed = &self->plans[inner];
    memcpy(&self->plans[outer].operands[first], absorbed->operands,
           (size_t)absorbed->operand_count * sizeof(int));
    self->plans[outer].has_absorbed = true;
    self->run_at[inner] = outer;
    return first + absorbed->operand_count;
}

static bool is_lone_sum(const planner *self, int index)
{
    return self->instructions[index].operation == OP_ADD && can_be_absorbed(self, index);
}

/* A kernel's time goes on loads and stores, so two operations in one take little longer than either. */
static void plan_together(planner *self, int index)
{
    const evolve_instruction *const outer = &self->instructions[index];
    instruction_plan *const plan = &self->plans[index];
    if (outer->operation == OP_ADD && is_lone_sum(self, outer->operands[0]) &&
        is_lone_sum(self, outer->operands[1])) {
        plan->kernel = sum_of_four();
        plan->operand_count =
            absorb(self, index, outer->operands[1], absorb(self, index, outer->operands[0], 0));
        return;
    }
    for (int side = 0; side < 2 && evolve_arity(outer->operation) == 2; side++) {
        const int inner = outer->operands[side];
        block_kernel *const pair =
            kernel_of_pair(self->instructions[inner].operation, outer->operation, side == 0);
        if (pair != NULL && can_be_absorbed(self, inner)) {
            const int last = absorb(self, index, inner, 0);
            plan->kernel = pair;
            plan->operands[last] = outer->operands[1 - side];
            plan->operand_count = last + 1;
            return;
        }
    }
}

static void place_values(planner *self, cpu_routine *routine, const evolve_program *program)
{
    int *const registers = must_allocate((size_t)program->count * sizeof *registers);
    routine->registers = assign_registers(program, self->run_at, registers);
    real *chunk = on_cache_line(routine->chunks);
    for (int index = 0; index < program->count; index++) {
        self->plans[index].place.in_register = registers[index];
        if (self->run_at[index] == SHARED) {
            self->plans[index].place.shared = chunk;
            for (int lane = 0; lane < CHUNK_VALUES; lane++) {
                *chunk++ = (real)self->instructions[index].number;
            }
        }
    }
    free(registers);
}

static void add_call(const planner *self, cpu_routine *routine, int index)
{
    const instruction_plan *const plan = &self->plans[index];
    routine_call *const call = &routine->calls[routine->count++];
    *call = (routine_call){&self->instructions[index], plan->kernel, plan->operand_count,
                           .result = plan->place, .stored_to = plan->stored_to};
    for (int k = 0; k < plan->operand_count; k++) {
        call->operands[k] = self->plans[plan->operands[k]].place;
    }
}

static void list_calls(const planner *self, cpu_routine *routine, int count)
{
    for (int index = 0; index < count; index++) {
        if (self->run_at[index] == SHARED && self->instructions[index].operation != OP_NUMBER) {
            add_call(self, routine, index);
        }
    }
    routine->shared_count = routine->count;
    for (int index = 0; index < count; index++) {
        if (self->run_at[index] == index) {
            add_call(self, routine, index);
        }
    }
}

bool routine_create(cpu_routine *routine, job_run *run, const evolve_program *program)
{
    const size_t count = (size_t)program->count;
    planner self = {program->instructions, must_allocate(count * sizeof(instruction_plan)),
                    must_allocate(count * sizeof(int))};
    int shared = 0;
    for (int index = 0; index < program->count; index++) {
        plan_alone(&self, index);
        shared += self.run_at[index] == SHARED;
    }
    for (int index = 0; index < program->count; index++) {
        if (self.run_at[index] != SHARED) {
            plan_together(&self, index);
        }
    }
    routine->calls = run_allocate(run, program->count, sizeof *routine->calls);
    routine->chunks =
        routine->calls != NULL ? run_allocate(run, shared + 1, CHUNK_VALUES * sizeof(real)) : NULL;
    if (routine->chunks != NULL) {
        place_values(&self, routine, program);
        list_calls(&self, routine, program->count);
    }
    free(self.plans);
    free(self.run_at);
    return routine->chunks != NULL;
}

void routine_destroy(cpu_routine *routine, job_run *run)
{
    run_free(run, routine->calls);
    run_free(run, routine->chunks);
}
