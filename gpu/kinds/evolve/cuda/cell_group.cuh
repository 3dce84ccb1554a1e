/*
 * One thread of the interpreter.
 *
 * Every thread follows the same instructions, so a warp never diverges on them. On a large grid each thread
 * has 32 bytes of cells to spread the cost of decoding over. They are a warp's width apart in the arrays, so
 * that loads are coalesced at any offset. On a small grid, where only latency counts, it has one cell. The
 * latest value is in an accumulator, in registers, and those that must last longer are in slots in shared
 * memory.
 */
#pragma once

#include "gpu/device/warp.cuh"
#include "gpu/kinds/evolve/cuda/instructions.h"
#include "gpu/kinds/evolve/nvrtc/cell.cuh"

namespace
{

constexpr int BATCH_INSTRUCTIONS = 48; /* that a block holds in shared memory */

/* ---- What is rare or long is a call for each cell, which keeps the main loop's registers few ---- */

/* Its x is past the row's end in the padding. */
__device__ __forceinline__ grid_cell cell_at_index(const grid_shape &shape, int64_t index)
{
    return shape_cell_at({{(int)shape.pitch, shape.cells[1], shape.cells[2]}, shape.pitch}, index, false);
}

__device__ __attribute__((noinline)) real calculate(int operation, real a, real b, real c)
{
#define UNARY_CASE(name, function) \
    case name:                     \
        return function(a);
#define BINARY_CASE(name, function) \
    case name:                      \
        return function(a, b);
#define TERNARY_CASE(name, function) \
    case name:                       \
        return function(a, b, c);

    switch (operation) {
        EVOLVE_UNARY_OPERATIONS(UNARY_CASE)
        EVOLVE_BINARY_OPERATIONS(BINARY_CASE)
        EVOLVE_TERNARY_OPERATIONS(TERNARY_CASE)
    default:
        return 0;
    }
}

/* For a CODE_LEAF, or a load of a ghost. */
__device__ __attribute__((noinline)) real make_leaf(const program_arguments &given, const bytecode &now,
                                                    int64_t index)
{
    const evolve_task &task = given.task;
    if (now.operation == OP_TIME) {
        return (real)time_at(task.step, given.time_in_step + blockIdx.y * given.time_between_tables, task.dt);
    }
    if (now.operation == OP_STEP) {
        return (real)task.step;
    }
    const grid_cell cell = cell_at_index(task.shape, index);
    if (now.operation == OP_RANDOM) {
        return random_at(given, now.index, task.step, cell);
    }
    if (now.operation == OP_LOAD) {
        return load_ghost(task, now.index, cell.at[0] + now.offset[0], cell.at[1] + now.offset[1],
                          cell.at[2] + now.offset[2]);
    }
    const int axis = now.operation == OP_INDEX ? now.index : now.index / 2;
    const int within_plane = axis == 0 ? cell.at[0] : cell.at[1];
    const int at = axis == 2 ? cell.at[2] : within_plane;
    return now.operation == OP_INDEX ? (real)at : at_wall(task.shape, now.index, at);
}

/* ---- The main loop ---- */

/* A thread's run of a program. */
template <int CELLS> class cell_group
{
  public:
    /* `block_slots` has room for `slot_count` of each of the block's cells. */
    __device__ __forceinline__ cell_group(const program_arguments &arguments, int64_t index,
                                          void *block_slots, int slot_count)
        : given(arguments), first_index(index),
          slots((vector *)block_slots + threadIdx.x / WARP_LANES * slot_count * VECTORS * WARP_LANES +
                threadIdx.x % WARP_LANES)
    {
        find_cells();
    }

    /* For all of a block's threads. Read where they are, the instructions would each wait for the L2 cache.
     */
    __device__ __forceinline__ void run(const interpreted_program &program)
    {
        __shared__ bytecode batch[BATCH_INSTRUCTIONS];
        for (int first = 0; first < program.count; first += BATCH_INSTRUCTIONS) {
            const int count = min(program.count - first, BATCH_INSTRUCTIONS);
            __syncthreads();
            for (unsigned i = threadIdx.x; i < count * sizeof(bytecode) / sizeof(int4); i += blockDim.x) {
                ((int4 *)batch)[i] = ((const int4 *)(program.instructions + first))[i];
            }
            __syncthreads();
            for (int position = 0; position < count; position++) {
                run_instruction(batch[position]);
            }
        }
    }

  private:
    static constexpr int VECTORS = CELLS == 1 ? 1 : CELLS * sizeof(real) / 16;
    static constexpr int VECTOR_CELLS = CELLS / VECTORS;

    struct alignas(VECTOR_CELLS * sizeof(real)) vector {
        real of[VECTOR_CELLS];
    };

    struct values {
        vector parts[VECTORS];

        __device__ __forceinline__ real &operator[](int k)
        {
            return parts[k / VECTOR_CELLS].of[k % VECTOR_CELLS];
        }
    };

    const program_arguments &given;
    const int64_t first_index;
    vector *const slots;     /* a warp's width apart */
    unsigned outside[CELLS]; /* each an offset_mask, or NOT_A_CELL */
    unsigned any_outside = 0;
    values a = {}; /* the accumulator */

    template <typename Function> static __device__ __forceinline__ void for_each_cell(Function function)
    {
        UNROLL
        for (int k = 0; k < CELLS; k++) {
            function(k);
        }
    }

    __device__ __forceinline__ void find_cells()
    {
        const grid_shape &shape = given.task.shape;
        grid_cell cell = {};
        unsigned of_row = 0;
        for_each_cell([&](int k) {
            if (k == 0 || cell.at[0] >= shape.pitch) {
                cell = cell_at_index(shape, first_index + k * WARP_LANES);
                of_row = outside_along(shape, cell, 1) | outside_along(shape, cell, 2);
            }
            outside[k] =
                shape_holds(shape, cell) ? of_row | outside_along(shape, cell, 0) : (unsigned)NOT_A_CELL;
            any_outside |= outside[k];
            cell.at[0] += WARP_LANES;

            /* Or nvcc keeps all that the mask was made from, and makes it again for each load. */
            asm volatile("" : "+r"(outside[k]));
        });
    }

    __device__ __forceinline__ values read_slot(int slot) const
    {
        values read;
        UNROLL
        for (int part = 0; part < VECTORS; part++) {
            read.parts[part] = slots[(slot * VECTORS + part) * WARP_LANES];
        }
        return read;
    }

    __device__ __forceinline__ void write_slot(int slot, const values &written)
    {
        UNROLL
        for (int part = 0; part < VECTORS; part++) {
            slots[(slot * VECTORS + part) * WARP_LANES] = written.parts[part];
        }
    }

    __device__ __forceinline__ void run_instruction(const bytecode &now)
    {
        const int4 head = *(const int4 *)&now; /* one load for the kind, the result and two operands */
        if (head.x == CODE_NUMBER) {
            values filled;
            for_each_cell([&](int k) { filled[k] = now.number; });
            write_slot(head.y, filled);
            return;
        }
        if (head.z != NO_SLOT) {
            a = read_slot(head.z);
        }
        execute(now, head.x, head.w);
        if (head.y != NO_SLOT) {
            write_slot(head.y, a);
        }
    }

    __device__ __forceinline__ void execute(const bytecode &now, int kind, int second)
    {
        if (kind <= CODE_FMA_ONTO) {
            if (second == NO_SLOT) {
                const real number = now.number;
                run_arithmetic(now, kind, [&](int) { return number; });
            } else {
                values b = read_slot(second);
                run_arithmetic(now, kind, [&](int k) { return b[k]; });
            }
        } else if (kind == CODE_LOAD) {
            load(now);
        } else if (kind == CODE_STORE) {
            store(now.index);
        } else if (kind == CODE_CHECK) {
            check(now);
        } else if (kind == CODE_LEAF) {
            make_leaves(now, [](unsigned) { return true; });
        } else {
            run_function(now, second);
        }
    }

    template <typename Operand>
    __device__ __forceinline__ void run_arithmetic(const bytecode &now, int kind, Operand b)
    {
        if (kind <= CODE_MULTIPLY) {
            if (kind == CODE_ADD) {
                for_each_cell([&](int k) { a[k] = real_add(a[k], b(k)); });
            } else {
                for_each_cell([&](int k) { a[k] = real_multiply(a[k], b(k)); });
            }
        } else if (kind <= CODE_SUBTRACT_FROM) {
            if (kind == CODE_SUBTRACT) {
                for_each_cell([&](int k) { a[k] = real_subtract(a[k], b(k)); });
            } else {
                for_each_cell([&](int k) { a[k] = real_subtract(b(k), a[k]); });
            }
        } else {
            values c = read_slot(now.operands[2]);
            if (kind == CODE_FMA) {
                for_each_cell([&](int k) { a[k] = real_fma(a[k], b(k), c[k]); });
            } else {
                for_each_cell([&](int k) { a[k] = real_fma(c[k], b(k), a[k]); });
            }
        }
    }

    /* Those that are shorter than a call are done here. */
    __device__ __forceinline__ void run_function(const bytecode &now, int second)
    {
        values b = read_slot(max(second, 0));
        values c = read_slot(max(now.operands[2], 0));
        const int operation = now.operation;
        switch (operation) {
        case OP_NEGATE:
            return for_each_cell([&](int k) { a[k] = real_negate(a[k]); });
        case OP_ABS:
            return for_each_cell([&](int k) { a[k] = real_abs(a[k]); });
        case OP_MIN:
            return for_each_cell([&](int k) { a[k] = real_min(a[k], b[k]); });
        case OP_MAX:
            return for_each_cell([&](int k) { a[k] = real_max(a[k], b[k]); });
        case OP_LESS:
            return for_each_cell([&](int k) { a[k] = real_less(a[k], b[k]); });
        case OP_EQUAL:
            return for_each_cell([&](int k) { a[k] = real_equal(a[k], b[k]); });
        case OP_SELECT:
            return for_each_cell([&](int k) { a[k] = real_select(a[k], b[k], c[k]); });
        default:
            return for_each_cell([&](int k) { a[k] = calculate(operation, a[k], b[k], c[k]); });
        }
    }

    /* For the cells whose mask passes the test. */
    template <typename Test> __device__ __forceinline__ void make_leaves(const bytecode &now, Test is_wanted)
    {
        for_each_cell([&](int k) {
            if (outside[k] != NOT_A_CELL && is_wanted(outside[k])) {
                a[k] = make_leaf(given, now, first_index + k * WARP_LANES);
            }
        });
    }

    __device__ __forceinline__ void load(const bytecode &now)
    {
        const real *const own = (const real *)given.task.arrays[now.index] + first_index;
        const real *const neighbour = own + now.distance;
        const unsigned mask = now.mask;
        if ((any_outside & mask) == 0) {
            for_each_cell([&](int k) { a[k] = neighbour[k * WARP_LANES]; });
        } else if (now.ghost.is_plain) {
            const plain_ghost ghost = now.ghost;
            const real *const image = own + ghost.distance;
            for_each_cell([&](int k) {
                const bool is_ghost = (outside[k] & mask) != 0;
                const real value =
                    outside[k] != NOT_A_CELL ? (is_ghost ? image : neighbour)[k * WARP_LANES] : 0;
                a[k] = is_ghost ? ghost.sign * value + ghost.shift : value;
            });
        } else {
            for_each_cell([&](int k) { a[k] = (outside[k] & mask) == 0 ? neighbour[k * WARP_LANES] : 0; });
            make_leaves(now, [&](unsigned offsets) { return (offsets & mask) != 0; });
        }
    }

    __device__ __forceinline__ void store(int array)
    {
        const int64_t table = blockIdx.y * shape_values(given.task.shape);
        real *const first = (real *)given.task.arrays[array] + table + first_index;
        for_each_cell([&](int k) {
            if (outside[k] != NOT_A_CELL) {
                first[k * WARP_LANES] = a[k];
            }
        });
    }

    __device__ __forceinline__ void check(const bytecode &now)
    {
        if (now.is_lasting && given.task.skips_lasting_checks) {
            return;
        }
        bool are_finite = true;
        for_each_cell([&](int k) { are_finite &= real_is_finite(a[k]) | (outside[k] == NOT_A_CELL); });
        if (!are_finite) {
            report_divergence(given.task, divergence_of(given.task.step, now.index));
        }
    }
};

} // namespace
