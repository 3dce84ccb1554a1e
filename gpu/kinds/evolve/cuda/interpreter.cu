/*
 * The interpreter, for a machine without NVRTC, a formula too long for it, and a job too short to wait for
 * it.
 *
 * Every thread follows the same instructions, so a warp never diverges on them, and each thread has 16 bytes
 * of cells to spread the cost of decoding over. They are a warp's width apart in the arrays, so that loads
 * are coalesced at any offset. The latest value is in an accumulator, in registers, and those that must last
 * longer are in slots in shared memory.
 */
#include "gpu/kinds/evolve/cuda/interpreter.h"

#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/evolve/nvrtc/cell.cuh"

namespace
{

constexpr int CELLS = 16 / sizeof(real);
constexpr int MAX_THREADS = 128;
constexpr size_t MAX_SPILLED_BYTES = 16 << 20; /* unless one block needs more */

struct alignas(16) slot {
    real of[CELLS];
};

/* A thread's cells. */
struct cell_group {
    int64_t first_index;
    unsigned outside[CELLS]; /* each an offset_mask, or NOT_A_CELL */
};

/* Its x is past the row's end in the padding. */
__device__ __forceinline__ grid_cell cell_at_index(const grid_shape &shape, int64_t index)
{
    return shape_cell_at({{(int)shape.pitch, shape.cells[1], shape.cells[2]}, shape.pitch}, index, false);
}

__device__ __forceinline__ cell_group find_cells(const grid_shape &shape, int64_t first_index)
{
    cell_group group = {first_index, {}};
    grid_cell cell = cell_at_index(shape, first_index);
    UNROLL
    for (int k = 0; k < CELLS; k++) {
        if (k > 0 && cell.at[0] >= shape.pitch) {
            cell = cell_at_index(shape, first_index + k * WARP_LANES);
        }
        group.outside[k] = shape_holds(shape, cell) ? locate(shape, cell).outside : (unsigned)NOT_A_CELL;
        cell.at[0] += WARP_LANES;

        /* Or nvcc keeps all that the mask was made from, and makes it again for each load. */
        asm volatile("" : "+r"(group.outside[k]));
    }
    return group;
}

/* ---- What is rare or long is a call for each cell, which keeps the main loop's registers few ---- */

__device__ __forceinline__ real calculate(int operation, real a, real b, real c)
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

__device__ __forceinline__ real make_leaf(const program_arguments &given, const bytecode &now, int64_t index)
{
    const evolve_task &task = given.task;
    if (now.operation == OP_TIME) {
        return (real)time_at(task.step, given.time_in_step, task.dt);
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

/* For a CODE_OTHER, or a load of a ghost. */
__device__ __attribute__((noinline)) real evaluate_cell(const program_arguments &given, const bytecode &now,
                                                        int64_t first_index, int k, const slot *slots)
{
    if (now.operation < OP_STORE) {
        return make_leaf(given, now, first_index + k * WARP_LANES);
    }
    const auto operand = [&](int which) { return slots[max(now.operands[which], 0) * blockDim.x].of[k]; };
    return calculate(now.operation, operand(0), operand(1), operand(2));
}

/* ---- The main loop. A thread's slots are a block's width apart ---- */

template <typename Function> __device__ __forceinline__ void for_each_cell(Function function)
{
    UNROLL
    for (int k = 0; k < CELLS; k++) {
        function(k);
    }
}

__device__ __forceinline__ slot slot_of(real number)
{
    slot filled;
    for_each_cell([&](int k) { filled.of[k] = number; });
    return filled;
}

__device__ __forceinline__ void run_arithmetic(const bytecode &now, int kind, int second, const slot *slots,
                                               slot &a)
{
    const slot b = second != NO_SLOT ? slots[second * blockDim.x] : slot_of(now.number);
    if (kind == CODE_ADD) {
        for_each_cell([&](int k) { a.of[k] = real_add(a.of[k], b.of[k]); });
    } else if (kind == CODE_MULTIPLY) {
        for_each_cell([&](int k) { a.of[k] = real_multiply(a.of[k], b.of[k]); });
    } else if (kind < CODE_FMA) {
        for_each_cell([&](int k) {
            a.of[k] =
                kind == CODE_SUBTRACT ? real_subtract(a.of[k], b.of[k]) : real_subtract(b.of[k], a.of[k]);
        });
    } else {
        const slot c = slots[now.operands[2] * blockDim.x];
        for_each_cell([&](int k) {
            a.of[k] =
                kind == CODE_FMA ? real_fma(a.of[k], b.of[k], c.of[k]) : real_fma(c.of[k], b.of[k], a.of[k]);
        });
    }
}

/* Returns a bit for each cell that needs a ghost instead. */
__device__ __forceinline__ unsigned load(const evolve_task &task, const bytecode &now,
                                         const cell_group &group, slot &a)
{
    const real *const first = (const real *)task.arrays[now.index] + group.first_index + now.distance;
    const unsigned mask = now.mask;
    unsigned left = 0;
    for_each_cell([&](int k) {
        if ((group.outside[k] & mask) == 0) {
            a.of[k] = first[k * WARP_LANES];
        } else {
            left |= 1U << k;
        }
    });
    return left;
}

__device__ __forceinline__ void store(const evolve_task &task, int array, const cell_group &group,
                                      const slot &a)
{
    real *const first = (real *)task.arrays[array] + group.first_index;
    for_each_cell([&](int k) {
        if (group.outside[k] != NOT_A_CELL) {
            first[k * WARP_LANES] = a.of[k];
        }
    });
}

__device__ __forceinline__ void check(const evolve_task &task, const bytecode &now, const cell_group &group,
                                      const slot &a)
{
    bool are_finite = true;
    for_each_cell([&](int k) { are_finite &= real_is_finite(a.of[k]) | (group.outside[k] == NOT_A_CELL); });
    if (!are_finite) {
        check_cell(task, now.index, now.is_lasting, (real)NAN);
    }
}

/* `chosen` has a bit for each cell. */
__device__ __forceinline__ void evaluate_cells(const program_arguments &given, const bytecode &now,
                                               const cell_group &group, unsigned chosen, const slot *slots,
                                               slot &a)
{
    for_each_cell([&](int k) {
        if ((chosen >> k & 1) != 0 && group.outside[k] != NOT_A_CELL) {
            a.of[k] = evaluate_cell(given, now, group.first_index, k, slots);
        }
    });
}

__device__ __forceinline__ void run_cells(const program_arguments &given, const interpreted_program &program,
                                          const cell_group &group, slot *slots)
{
    slot accumulator = {};
    for (int position = 0; position < program.count; position++) {
        const bytecode &now = program.instructions[position];
        const int4 head = *(const int4 *)&now; /* one load for the kind, the result and two operands */
        const int kind = head.x;
        if (head.z != NO_SLOT) {
            accumulator = slots[head.z * blockDim.x];
        }
        if (kind < CODE_NUMBER) {
            run_arithmetic(now, kind, head.w, slots, accumulator);
        } else if (kind == CODE_LOAD || kind == CODE_OTHER) {
            const unsigned left = kind == CODE_LOAD ? load(given.task, now, group, accumulator) : ~0U;
            if (left != 0) {
                evaluate_cells(given, now, group, left, slots, accumulator);
            }
        } else if (kind == CODE_STORE) {
            store(given.task, now.index, group, accumulator);
        } else if (kind == CODE_CHECK) {
            check(given.task, now, group, accumulator);
        } else {
            slots[head.y * blockDim.x] = slot_of(now.number);
            continue;
        }
        if (head.y != NO_SLOT) {
            slots[head.y * blockDim.x] = accumulator;
        }
    }
}

template <bool IS_SPILLED>
__global__ void __launch_bounds__(MAX_THREADS, 7)
    interpret(const __grid_constant__ program_arguments given, interpreted_program program, slot *spilled)
{
    extern __shared__ slot shared_slots[];
    slot *const slots =
        IS_SPILLED ? spilled + (int64_t)blockIdx.x * blockDim.x * program.slots : shared_slots;
    const int64_t block_cells = CELLS * blockDim.x;
    const int within_block = (int)(threadIdx.x / WARP_LANES * CELLS * WARP_LANES + threadIdx.x % WARP_LANES);
    for (int64_t first = blockIdx.x * block_cells + within_block; first < shape_values(given.task.shape);
         first += gridDim.x * block_cells) {
        run_cells(given, program, find_cells(given.task.shape, first), slots + threadIdx.x);
        if (!IS_SPILLED) {
            return; /* it has a block for all cells */
        }
    }
}

void run_spilled(evolve_interpreter *self, const interpreted_program &program,
                 const program_arguments &arguments)
{
    const size_t block_bytes = sizeof(slot) * WARP_LANES * program.slots;
    const int64_t blocks = lesser(divide_up(shape_values(arguments.task.shape), CELLS * WARP_LANES),
                                  greater((int64_t)(MAX_SPILLED_BYTES / block_bytes), 1));
    if (self->spilled_bytes < blocks * block_bytes) {
        device_release(self->stream, self->spilled_slots);
        self->spilled_slots = device_allocate(self->stream, blocks * block_bytes);
        self->spilled_bytes = self->spilled_slots != nullptr ? blocks * block_bytes : 0;
    }
    if (self->spilled_slots != nullptr) {
        trace_launch("evolve/interpreter/spilled");
        interpret<true>
            <<<blocks, WARP_LANES, 0, self->stream->cuda>>>(arguments, program, (slot *)self->spilled_slots);
    }
}

} // namespace

void IN_PRECISION(interpreter_run)(evolve_interpreter *self, const program_arguments *arguments)
{
    const interpreted_program &program = self->programs[arguments->program_id];
    const size_t thread_bytes = sizeof(slot) * program.slots;
    int threads = MAX_THREADS;
    while (threads > WARP_LANES && threads * thread_bytes > USUAL_SHARED_BYTES) {
        threads /= 2;
    }
    if (threads * thread_bytes > USUAL_SHARED_BYTES) {
        run_spilled(self, program, *arguments);
    } else {
        const unsigned blocks = divide_up(shape_values(arguments->task.shape), CELLS * threads);
        trace_launch("evolve/interpreter");
        interpret<false>
            <<<blocks, threads, threads * thread_bytes, self->stream->cuda>>>(*arguments, program, nullptr);
    }
    check_launch(self->stream);
}
