/* A program as the CPU's interpreter runs it: calls of kernels, on registers that each hold a block. */
#pragma once

#include "gpu/kinds/evolve/cpu/kernels.h"
#include "gpu/runtime/simulation.h"

#define routine_create IN_PRECISION(evolve_routine_create)
#define routine_destroy IN_PRECISION(evolve_routine_destroy)

enum {
    NO_ARRAY = -1,
    CACHE_LINE_BYTES = 64
};

/* A value is in a register, or else in a chunk that all cells share. */
typedef struct {
    int in_register;
    real *shared;
} value_place;

typedef struct {
    const evolve_instruction *instruction;
    block_kernel *kernel; /* NULL for a leaf, a store or a check */
    int operand_count;
    value_place operands[MAX_KERNEL_OPERANDS];
    value_place result;
    int stored_to; /* an array that the kernel may write directly, or NO_ARRAY */
} routine_call;

typedef struct {
    routine_call *calls;
    int shared_count; /* the first calls, which give all cells the same value and so are run once */
    int count;
    int registers;
    void *chunks; /* the shared values' memory. Numbers are there from the start */
} cpu_routine;

bool routine_create(cpu_routine *routine, job_run *run, const evolve_program *program);
void routine_destroy(cpu_routine *routine, job_run *run);

static inline real *on_cache_line(void *memory)
{
    return (real *)((char *)memory + -(uintptr_t)memory % CACHE_LINE_BYTES);
}
