/*
 * The circuits for outer totalistic rules, as types that a kernel takes. A job that compiles its rule
 * adds a third, `searched_gates`, which is written with `gate` and does not read the table.
 */
#pragma once

#include "gpu/kinds/life/ops/circuit.h"

__device__ __forceinline__ uint32_t count_live(life_word cells)
{
    return (uint32_t)__popc((int)cells);
}

struct conway_gates {
    static __device__ __forceinline__ life_word next(const life_table &, life_row_sum above,
                                                     life_row_sum middle, life_row_sum below, life_word cell)
    {
        return life_conway(above, middle, below, cell);
    }
};

struct table_gates {
    static __device__ __forceinline__ life_word next(const life_table &table, life_row_sum above,
                                                     life_row_sum middle, life_row_sum below, life_word cell)
    {
        return life_any_rule(&table, above, middle, below, cell);
    }
};

/* Bit 4a + 2b + c of TABLE is the output for the inputs a, b and c. */
template <unsigned TABLE> __device__ __forceinline__ life_word gate(life_word a, life_word b, life_word c)
{
    life_word out = 0;
#ifdef __CUDA_ARCH__
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(out) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
#else
    for (int row = 0; row < 8; row++) {
        out |= TABLE >> row & 1 ? (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c) : 0;
    }
#endif
    return out;
}
