/*
 * Rules of range 1, as the types that kernels take. Each has
 *
 *     MAX_STATES                                 a bound on the states, which sets the planes
 *     states(tables)                             their number
 *     next_alive(tables, above, middle, below)   which cells are born or survive
 *
 * Only `table_rule` reads the tables. A job that compiles its rule adds `searched_rule`, which is written
 * with `gate`. A Life-like rule may read only the sums and the centre cells, since soups pass nothing else.
 */
#pragma once

#include "gpu/device/warp.cuh"
#include "gpu/kinds/life/ops/compiled_rule.h"
#include "gpu/kinds/life/ops/states.h"

__device__ __forceinline__ uint32_t count_live(life_word cells)
{
    return (uint32_t)__popc((int)cells);
}

/* Hides what the compiler could know of a factor, so that it does not turn the product into logic. */
__device__ __forceinline__ life_word opaque(life_word value)
{
    return __shfl_sync(ALL_LANES, value, (int)threadIdx.x);
}

/* A word of a row, as the three rows that touch it see it. The compiler drops what a rule does not read. */
struct row_word {
    life_triple cells;
    life_row_sum sum;
};

__device__ __forceinline__ row_word row_word_of(life_word west, life_word centre, life_word east)
{
    return {{west, centre, east}, life_sum_row(west, centre, east)};
}

template <int STATES> struct fixed_states {
    static constexpr int MAX_STATES = STATES;

    static __device__ __forceinline__ int states(const life_compiled_rule &)
    {
        return STATES;
    }
};

struct conway_rule : fixed_states<2> {
    static __device__ __forceinline__ life_word next_alive(const life_compiled_rule &, row_word above,
                                                           row_word middle, row_word below)
    {
        return life_conway(above.sum, middle.sum, below.sum, middle.cells.centre);
    }
};

/* Brian's Brain: a cell is born with a total of 2, and none survives. */
struct brain_rule : fixed_states<3> {
    static __device__ __forceinline__ life_word next_alive(const life_compiled_rule &, row_word above,
                                                           row_word middle, row_word below)
    {
        const life_total total = life_total_of(above.sum, middle.sum, below.sum);
        const life_word two_or_three = (total.carry ^ total.two) & ~total.four;
        return two_or_three & ~total.odd & ~middle.cells.centre;
    }
};

template <life_circuit CIRCUIT, int STATES> struct table_rule {
    static constexpr int MAX_STATES = STATES;

    static __device__ __forceinline__ int states(const life_compiled_rule &tables)
    {
        return tables.states;
    }

    static __device__ __forceinline__ life_word next_alive(const life_compiled_rule &tables, row_word above,
                                                           row_word middle, row_word below)
    {
        if (CIRCUIT == LIFE_BY_COUNT) {
            return life_any_rule(&tables.table, above.sum, middle.sum, below.sum, middle.cells.centre);
        }
        return life_next_alive(CIRCUIT, &tables, above.cells, middle.cells, below.cells);
    }
};

using life_like_rule = table_rule<LIFE_BY_COUNT, 2>;

/* Advances the states of the middle word. Only cells that are `within` the grid may come alive. */
template <typename Rule>
__device__ __forceinline__ void step_word(const life_compiled_rule &tables, life_word *state, row_word above,
                                          row_word middle, row_word below, life_word within)
{
    life_age(Rule::MAX_STATES, Rule::states(tables), state,
             Rule::next_alive(tables, above, middle, below) & within);
}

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
