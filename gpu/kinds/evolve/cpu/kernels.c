#include "gpu/kinds/evolve/cpu/kernels.h"

#include "gpu/kinds/evolve/ops/arithmetic.h"

/* The expression is in a, b, c and d, of which it has `arity`. */
#define KERNEL(name, arity, expression)                                                           \
    VECTORISED_WITH_FMA static void name(real *result, const block_operand *operands, int chunks) \
    {                                                                                             \
        block_operand at[MAX_KERNEL_OPERANDS];                                                    \
        UNROLL                                                                                    \
        for (int k = 0; k < MAX_KERNEL_OPERANDS; k++) {                                           \
            at[k] = operands[k < (arity) ? k : 0];                                                \
        }                                                                                         \
        for (const real *const end = result + (int64_t)chunks * CHUNK_VALUES; result < end;       \
             result += CHUNK_VALUES) {                                                            \
            _Pragma("omp simd") for (int lane = 0; lane < CHUNK_VALUES; lane++)                   \
            {                                                                                     \
                const real a = at[0].values[lane];                                                \
                __attribute__((unused)) const real b = at[1].values[lane];                        \
                __attribute__((unused)) const real c = at[2].values[lane];                        \
                __attribute__((unused)) const real d = at[3].values[lane];                        \
                result[lane] = (expression);                                                      \
            }                                                                                     \
            UNROLL                                                                                \
            for (int k = 0; k < MAX_KERNEL_OPERANDS; k++) {                                       \
                at[k].values += at[k].stride;                                                     \
            }                                                                                     \
        }                                                                                         \
    }

#define UNARY_KERNEL(operation, function) KERNEL(run_##operation, 1, function(a))
#define BINARY_KERNEL(operation, function) KERNEL(run_##operation, 2, function(a, b))
#define TERNARY_KERNEL(operation, function) KERNEL(run_##operation, 3, function(a, b, c))

EVOLVE_UNARY_OPERATIONS(UNARY_KERNEL)
EVOLVE_BINARY_OPERATIONS(BINARY_KERNEL)
EVOLVE_TERNARY_OPERATIONS(TERNARY_KERNEL)

KERNEL(run_mod_by_quotient, 2, mod_by_quotient(a, b))
KERNEL(mark_large_quotients, 2, has_small_quotient(a, b) ? 0 : (real)NAN)

/* Each pair that is common, by its inner operation and then the outer. */
#define PAIR_KERNELS(inner, arity, value, other)                 \
    KERNEL(inner##_then_add, arity, (value) + (other))           \
    KERNEL(inner##_then_subtract, arity, (value) - (other))      \
    KERNEL(inner##_then_subtract_from, arity, (other) - (value)) \
    KERNEL(inner##_then_multiply, arity, (value) * (other))

PAIR_KERNELS(add, 3, a + b, c)
PAIR_KERNELS(subtract, 3, a - b, c)
PAIR_KERNELS(multiply, 3, a *b, c)
PAIR_KERNELS(fma, 4, real_fma(a, b, c), d)
KERNEL(add_four, 4, (a + b) + (c + d))

/* 0 times a value is NaN unless the value is finite. */
VECTORISED_WITH_FMA bool are_finite(block_operand operand, int chunks)
{
    real_bits seen[CHUNK_VALUES] = {0};
    for (int chunk = 0; chunk < chunks; chunk++, operand.values += operand.stride) {
#pragma omp simd
        for (int lane = 0; lane < CHUNK_VALUES; lane++) {
            seen[lane] |= bits_of_real(operand.values[lane] * 0);
        }
    }
    real_bits all = 0;
#pragma omp simd reduction(| : all)
    for (int lane = 0; lane < CHUNK_VALUES; lane++) {
        all |= seen[lane];
    }
    return real_of_bits(all) == 0;
}

/* real_mod has a branch, so its loop is not vectorised. It is kept for the blocks that need it. */
static void run_mod(real *result, const block_operand *operands, int chunks)
{
    real marks[BLOCK_VALUES];
    mark_large_quotients(marks, operands, chunks);
    const bool is_quick = are_finite((block_operand){marks, CHUNK_VALUES}, chunks);
    (is_quick ? run_mod_by_quotient : run_OP_MOD)(result, operands, chunks);
}

#define KERNEL_ENTRY(operation, function) [operation] = run_##operation,

block_kernel *kernel_of(evolve_operation operation)
{
    static block_kernel *const KERNELS[EVOLVE_OPERATIONS] = {EVOLVE_UNARY_OPERATIONS(
        KERNEL_ENTRY) EVOLVE_BINARY_OPERATIONS(KERNEL_ENTRY) EVOLVE_TERNARY_OPERATIONS(KERNEL_ENTRY)};
    return operation == OP_MOD ? run_mod : KERNELS[operation];
}

#define PAIR_ENTRIES(inner)                                                                        \
    {                                                                                              \
        inner##_then_add, inner##_then_subtract, inner##_then_subtract_from, inner##_then_multiply \
    }

block_kernel *kernel_of_pair(evolve_operation inner, evolve_operation outer, bool inner_is_first)
{
    static const struct {
        block_kernel *add;
        block_kernel *subtract;
        block_kernel *subtract_from;
        block_kernel *multiply;
    } PAIRS[EVOLVE_OPERATIONS] = {
        [OP_ADD] = PAIR_ENTRIES(add),
        [OP_SUBTRACT] = PAIR_ENTRIES(subtract),
        [OP_MULTIPLY] = PAIR_ENTRIES(multiply),
        [OP_FMA] = PAIR_ENTRIES(fma),
    };
    switch (outer) {
    case OP_ADD:
        return PAIRS[inner].add;
    case OP_SUBTRACT:
        return inner_is_first ? PAIRS[inner].subtract : PAIRS[inner].subtract_from;
    case OP_MULTIPLY:
        return PAIRS[inner].multiply;
    default:
        return NULL;
    }
}

block_kernel *sum_of_four(void)
{
    return add_four;
}
