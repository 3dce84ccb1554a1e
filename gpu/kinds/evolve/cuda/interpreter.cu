/*
 * The interpreter, for a machine without NVRTC, a formula too long for it, and a job too short to wait for
 * it.
 *
 * Every thread follows the same instructions, so a warp never diverges on them, and each thread has 16 bytes
 * of cells to spread the cost of decoding over. Values live in slots in shared memory, whose bandwidth is the
 * bound. A thread's cells are a block's width apart, so that loads are coalesced at any offset.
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

/* A thread's cells. Those past the grid's end repeat its last, and store nothing. */
struct cell_group {
    int64_t first_place; /* as shape_cell_at counts */
    int count;
    int64_t first_index;
    int index[CELLS]; /* from that */
    unsigned outside[CELLS];
};

__device__ __forceinline__ cell_group find_cells(const grid_shape &shape, int64_t first_place)
{
    grid_cell cell = shape_cell_at(shape, first_place, false);
    cell_group group = {first_place, 0, shape_index(shape, cell), {}, {}};
    const int64_t left = shape_cells(shape) - first_place;
    UNROLL
    for (int k = 0; k < CELLS; k++) {
        if (k * (int)blockDim.x < left) {
            cell.at[0] += k > 0 ? (int)blockDim.x : 0;
            cell = cell.at[0] < shape.cells[0]
                       ? cell
                       : shape_cell_at(shape, first_place + k * (int)blockDim.x, false);
            group.count++;
        }
        const located_cell found = locate(shape, cell);
        group.index[k] = (int)(found.index - group.first_index);
        group.outside[k] = found.outside;

        /* Or nvcc keeps all that these were made from, and makes them again for each load. */
        asm volatile("" : "+r"(group.index[k]), "+r"(group.outside[k]));
    }
    return group;
}

/* ---- What is rare or long is done a cell at a time, in a call, which keeps the main loop's registers few
 * ---- */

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

__device__ __forceinline__ real make_leaf(const program_arguments &given, const bytecode &now, int64_t place)
{
    const evolve_task &task = given.task;
    if (now.operation == OP_TIME) {
        return (real)time_at(task.step, given.time_in_step, task.dt);
    }
    if (now.operation == OP_STEP) {
        return (real)task.step;
    }
    const grid_cell cell = shape_cell_at(task.shape, place, false);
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

__device__ __noinline__ void run_singly(const program_arguments &given, const bytecode &now,
                                        int64_t first_place, int k, slot *slots)
{
    const auto value = [&](int number) -> real & { return slots[number * blockDim.x].of[k]; };
    if (now.operation == OP_CHECK) {
        check_cell(given.task, now.index, now.is_lasting, value(now.operands[0]));
    } else if (now.operation < OP_STORE) {
        value(now.result) = make_leaf(given, now, first_place + k * (int)blockDim.x);
    } else {
        value(now.result) =
            calculate(now.operation, value(now.operands[0]), value(now.operands[1]), value(now.operands[2]));
    }
}

/* ---- The main loop ---- */

template <typename Function> __device__ __forceinline__ slot for_each_cell(Function function)
{
    slot made;
    UNROLL
    for (int k = 0; k < CELLS; k++) {
        made.of[k] = function(k);
    }
    return made;
}

/* Returns the cells that need a ghost. */
__device__ __forceinline__ unsigned load(const evolve_task &task, const cell_group &group,
                                         const bytecode &now, slot &to)
{
    const real *const moved = (const real *)task.arrays[now.index] + group.first_index + now.distance;
    const unsigned mask = now.mask;
    unsigned left = 0;
    to = for_each_cell([&](int k) {
        const bool is_inside = (group.outside[k] & mask) == 0;
        left |= is_inside ? 0 : 1U << k;
        return is_inside ? moved[group.index[k]] : 0;
    });
    return left;
}

__device__ __forceinline__ void store(const evolve_task &task, const cell_group &group, int array,
                                      const slot values)
{
    real *const first = (real *)task.arrays[array] + group.first_index;
    UNROLL
    for (int k = 0; k < CELLS; k++) {
        if (k < group.count) {
            first[group.index[k]] = values.of[k];
        }
    }
}

__device__ __forceinline__ bool are_finite(const slot values)
{
    bool all = true;
    UNROLL
    for (int k = 0; k < CELLS; k++) {
        all &= real_is_finite(values.of[k]);
    }
    return all;
}

/* Returns a bit for each cell that is left for run_singly. The thread's slots are a block's width apart. */
__device__ __forceinline__ unsigned run_common(const evolve_task &task, const cell_group &group,
                                               const bytecode &now, slot *slots)
{
    constexpr unsigned ALL_CELLS = (1U << CELLS) - 1;
    const int4 head = *(const int4 *)&now; /* one load for the operation, the result and two operands */
    const int operation = head.x;
    slot &result = slots[head.y * blockDim.x];
    if (operation == OP_LOAD) {
        return load(task, group, now, result);
    }
    if (operation == OP_NUMBER) {
        result = for_each_cell([number = now.number](int) { return number; });
        return 0;
    }
    const slot a = slots[head.z * blockDim.x];
    if (operation < OP_ADD) {
        if (operation == OP_STORE) {
            store(task, group, now.index, a);
        }
        return operation == OP_STORE || (operation == OP_CHECK && are_finite(a)) ? 0 : ALL_CELLS;
    }
    const slot b = slots[head.w * blockDim.x];
    if (operation == OP_ADD) {
        result = for_each_cell([&](int k) { return real_add(a.of[k], b.of[k]); });
    } else if (operation == OP_MULTIPLY) {
        result = for_each_cell([&](int k) { return real_multiply(a.of[k], b.of[k]); });
    } else if (operation == OP_SUBTRACT) {
        result = for_each_cell([&](int k) { return real_subtract(a.of[k], b.of[k]); });
    } else if (operation == OP_FMA) {
        const slot c = slots[now.operands[2] * blockDim.x];
        result = for_each_cell([&](int k) { return real_fma(a.of[k], b.of[k], c.of[k]); });
    } else {
        return ALL_CELLS;
    }
    return 0;
}

__device__ __forceinline__ void run_cells(const program_arguments &given, const interpreted_program &program,
                                          const cell_group &group, slot *slots)
{
    for (const bytecode *now = program.instructions; now < program.instructions + program.count; now++) {
        unsigned left = run_common(given.task, group, *now, slots) & ((1U << group.count) - 1);
        for (; left != 0; left &= left - 1) {
            run_singly(given, *now, group.first_place, __ffs((int)left) - 1, slots);
        }
    }
}

template <bool IS_SPILLED>
__global__ void __launch_bounds__(MAX_THREADS, 6)
    interpret(const __grid_constant__ program_arguments given, interpreted_program program, slot *spilled)
{
    extern __shared__ slot shared_slots[];
    slot *const slots =
        IS_SPILLED ? spilled + (int64_t)blockIdx.x * blockDim.x * program.slots : shared_slots;
    const int64_t block_cells = CELLS * blockDim.x;
    for (int64_t first = blockIdx.x * block_cells + threadIdx.x; first < shape_cells(given.task.shape);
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
    const int64_t blocks = lesser(divide_up(shape_cells(arguments.task.shape), CELLS * WARP_LANES),
                                  greater(MAX_SPILLED_BYTES / block_bytes, 1));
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
        const unsigned blocks = divide_up(shape_cells(arguments->task.shape), CELLS * threads);
        trace_launch("evolve/interpreter");
        interpret<false>
            <<<blocks, threads, threads * thread_bytes, self->stream->cuda>>>(*arguments, program, nullptr);
    }
    check_launch(self->stream);
}
