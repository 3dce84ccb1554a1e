/* The CPU's arithmetic on a block of cells: a vectorised loop for each operation, and for common pairs. */
#pragma once

#include "gpu/grid/real.h"
#include "gpu/kinds/evolve/ops/program.h"

#define kernel_of IN_PRECISION(evolve_kernel_of)
#define kernel_of_pair IN_PRECISION(evolve_kernel_of_pair)
#define sum_of_four IN_PRECISION(evolve_sum_of_four)
#define are_finite IN_PRECISION(evolve_are_finite)

enum {
    CHUNK_VALUES = 128 / sizeof(real),
    BLOCK_VALUES = 32 * CHUNK_VALUES, /* eight blocks fit in a core's first cache */
    MAX_KERNEL_OPERANDS = 4
};

/* A value that all cells share is one chunk, with a stride of 0. */
typedef struct {
    const real *values;
    int64_t stride; /* from chunk to chunk */
} block_operand;

/* The result may be one of the operands. */
typedef void block_kernel(real *result, const block_operand *operands, int chunks);

/* For an operation of arithmetic.h. */
block_kernel *kernel_of(evolve_operation operation);

/*
 * One that does `outer` on the result of `inner`, rounding as the two would; or NULL. Its operands are those
 * of `inner` and then the other one of `outer`.
 */
block_kernel *kernel_of_pair(evolve_operation inner, evolve_operation outer, bool inner_is_first);

/* (a + b) + (c + d) */
block_kernel *sum_of_four(void);

bool are_finite(block_operand operand, int chunks);
