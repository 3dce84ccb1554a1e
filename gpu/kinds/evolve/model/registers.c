#include "gpu/kinds/evolve/model/registers.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

typedef struct {
    int last_use;
    int first_ending; /* the head of a list of the values whose last use is here, plus 1 */
    int next_ending;
} lifetime;

static int place_of(const int *run_at, int index)
{
    return run_at != NULL ? run_at[index] : index;
}

static lifetime *find_lifetimes(const evolve_program *program, const int *run_at)
{
    lifetime *const lives = must_allocate((size_t)program->count * sizeof *lives);
    for (int index = 0; index < program->count; index++) {
        const evolve_instruction *const instruction = &program->instructions[index];
        for (int k = 0; k < evolve_arity(instruction->operation); k++) {
            lifetime *const used = &lives[instruction->operands[k]];
            used->last_use = (int)greater(used->last_use, place_of(run_at, index));
        }
    }
    return lives;
}

int assign_registers(const evolve_program *program, const int *run_at, int *registers)
{
    lifetime *const lives = find_lifetimes(program, run_at);
    int *const spare =
        must_allocate((size_t)program->count * sizeof *spare); /* a stack, to reuse what is cached */
    int spare_count = 0;
    int count = 0;
    for (int index = 0; index < program->count; index++) {
        for (int ending = lives[index].first_ending; ending != 0; ending = lives[ending - 1].next_ending) {
            spare[spare_count++] = registers[ending - 1];
        }
        const evolve_operation operation = program->instructions[index].operation;
        if (place_of(run_at, index) != index || operation == OP_STORE || operation == OP_CHECK) {
            registers[index] = NO_REGISTER;
            continue;
        }
        registers[index] = spare_count > 0 ? spare[--spare_count] : count++;
        lifetime *const end = &lives[lives[index].last_use];
        lives[index].next_ending = end->first_ending;
        end->first_ending = index + 1;
    }
    free(spare);
    free(lives);
    return count;
}
