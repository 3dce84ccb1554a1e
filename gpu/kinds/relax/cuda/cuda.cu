/*
 * Any task of `relax` on a GPU, a thread to a cell. A large range takes a launch for each phase; a small one
 * is done by a single block, with a barrier between phases and between tasks.
 *
 * Which thread takes which cell depends only on the range, never on the card, and so does every sum.
 */
#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/perform.h"

namespace
{

constexpr int BLOCK_BITS = 8;
constexpr int LONE_BLOCK_BITS = 9;
constexpr int ROW_BITS = 6; /* so that a block has several rows, which share their neighbours */
static_assert(1 << BLOCK_BITS == BLOCK_THREADS);

/* A block's threads form a box of 2^bits cells along each axis, which steps over `span` cells. */
struct coverage {
    int bits[AXES];
    int span[AXES];
};

__host__ __device__ int bits_for(int count)
{
    return count > 1 ? highest_bit(count - 1) + 1 : 0;
}

__host__ __device__ coverage cover_with_one_block(relax_shape range, int block_bits)
{
    const int beyond_rows = bits_for(range.cells[1]) + bits_for(range.cells[2]);
    const int x_bits = (int)lesser(bits_for(range.cells[0]), greater(ROW_BITS, block_bits - beyond_rows));
    const int y_bits = (int)lesser(bits_for(range.cells[1]), block_bits - x_bits);
    return {{x_bits, y_bits, block_bits - x_bits - y_bits}, {range.cells[0], range.cells[1], range.cells[2]}};
}

coverage cover_with_blocks(relax_shape range, dim3 *grid)
{
    coverage cover = cover_with_one_block(range, BLOCK_BITS);
    unsigned blocks[AXES];
    int64_t spare_blocks = MAX_TALLY_PARTS;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t steps = divide_up(range.cells[axis], 1 << cover.bits[axis]);
        cover.span[axis] = (int)divide_up(steps, spare_blocks) << cover.bits[axis];
        blocks[axis] = divide_up(range.cells[axis], cover.span[axis]);
        spare_blocks /= blocks[axis];
    }
    *grid = dim3(blocks[0], blocks[1], blocks[2]);
    return cover;
}

template <task_operation OPERATION>
__device__ void perform_share(const relax_task &task, int phase, const coverage &cover, relax_tally *tally)
{
    const int block[AXES] = {(int)blockIdx.x, (int)blockIdx.y, (int)blockIdx.z};
    int first[AXES];
    int end[AXES];
    int thread = (int)threadIdx.x;
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        first[axis] = block[axis] * cover.span[axis] + (thread & ((1 << cover.bits[axis]) - 1));
        end[axis] = min((block[axis] + 1) * cover.span[axis], task.range.cells[axis]);
        thread >>= cover.bits[axis];
    }
    /* A thread seldom has more than one x, so what follows from x and y is worked out once. */
    for (int x = first[0]; x < end[0]; x += 1 << cover.bits[0]) {
        for (int y = first[1]; y < end[1]; y += 1 << cover.bits[1]) {
            for (int z = first[2]; z < end[2]; z += 1 << cover.bits[2]) {
                perform(OPERATION, &task, phase, relax_cell{{x, y, z}}, tally);
            }
        }
    }
}

/* The total is thread 0's. */
__device__ relax_tally block_total(relax_tally own)
{
    __shared__ relax_tally tallies[BLOCK_THREADS];
    for (unsigned half = BLOCK_THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) {
            tallies[threadIdx.x] = own;
        }
        __syncthreads();
        if (threadIdx.x < half) {
            tally_add(&own, tallies[threadIdx.x + half]);
        }
    }
    return own;
}

/* `parts` has a tally for each block, if the operation makes any. */
template <task_operation OPERATION, bool TALLIES>
__global__ __launch_bounds__(BLOCK_THREADS) void run_phase(relax_task task, int phase, coverage cover,
                                                           relax_tally *parts)
{
    relax_tally tally = tally_of_nothing();
    perform_share<OPERATION>(task, phase, cover, &tally);
    if (TALLIES) {
        tally = block_total(tally);
        if (threadIdx.x == 0) {
            parts[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = tally;
        }
    }
}

__global__ __launch_bounds__(BLOCK_THREADS) void add_parts(const relax_tally *parts, unsigned count,
                                                           relax_tally *total)
{
    relax_tally tally = tally_of_nothing();
    for (unsigned part = threadIdx.x; part < count; part += BLOCK_THREADS) {
        tally_add(&tally, parts[part]);
    }
    tally = block_total(tally);
    if (threadIdx.x == 0) {
        *total = tally;
    }
}

template <task_operation OPERATION> __device__ void perform_all_phases(const relax_task &task)
{
    const coverage cover = cover_with_one_block(task.range, LONE_BLOCK_BITS);
    relax_tally unread = tally_of_nothing();
    for (int phase = 0; phase < task.phases; phase++) {
        perform_share<OPERATION>(task, phase, cover, &unread);
        __syncthreads();
    }
}

template <task_operation OPERATION>
__global__ __launch_bounds__(1 << LONE_BLOCK_BITS) void run_alone(relax_task task)
{
    perform_all_phases<OPERATION>(task);
}

/* The tasks are fetched all at once, since each fetch would take as long as a task. */
__global__ __launch_bounds__(1 << LONE_BLOCK_BITS) void run_in_turn(const relax_task *listed, int count)
{
    __shared__ relax_task tasks[MAX_TASKS_TOGETHER];
    for (size_t word = threadIdx.x; word < count * sizeof(relax_task) / sizeof(uint64_t);
         word += blockDim.x) {
        reinterpret_cast<uint64_t *>(tasks)[word] = reinterpret_cast<const uint64_t *>(listed)[word];
    }
    __syncthreads();
    for (int i = 0; i < count; i++) {
        switch (tasks[i].operation) {
#define X(operation, name)                       \
    case operation:                              \
        perform_all_phases<operation>(tasks[i]); \
        break;
            CYCLE_OPERATIONS(X)
#undef X
        default:
            __trap();
        }
    }
}

template <task_operation OPERATION, bool TALLIES>
void launch_phases(device_stream *stream, const relax_task *task)
{
    dim3 grid;
    const coverage cover = cover_with_blocks(task->range, &grid);
    for (int phase = 0; phase < task->phases; phase++) {
        run_phase<OPERATION, TALLIES>
            <<<grid, BLOCK_THREADS, 0, stream->cuda>>>(*task, phase, cover, task->tally_parts);
    }
    if (TALLIES) {
        add_parts<<<1, BLOCK_THREADS, 0, stream->cuda>>>(task->tally_parts, grid.x * grid.y * grid.z,
                                                         task->tally);
    }
}

bool is_small(relax_shape range)
{
    return shape_cells(range) <= SMALL_RANGE_CELLS;
}

void run(device_stream *stream, const relax_task *task)
{
    if (task->operation == TASK_JACOBI && IN_PRECISION(chip_holds)(&task->level)) {
        IN_PRECISION(chip_run)(stream, task);
    } else if (task->phases > 1 && is_small(task->range)) {
        const auto kernel =
            task->operation == TASK_JACOBI ? run_alone<TASK_JACOBI> : run_alone<TASK_RED_BLACK>;
        kernel<<<1, 1 << LONE_BLOCK_BITS, 0, stream->cuda>>>(*task);
    } else {
        switch (task->operation) {
#define X(operation, name)                             \
    case operation:                                    \
        launch_phases<operation, false>(stream, task); \
        break;
            CYCLE_OPERATIONS(X)
            OTHER_OPERATIONS(X)
#undef X
#define X(operation, name)                            \
    case operation:                                   \
        launch_phases<operation, true>(stream, task); \
        break;
            TALLY_OPERATIONS(X)
#undef X
        }
    }
    check_launch(stream);
}

void run_together(device_stream *stream, const relax_task *tasks, int count)
{
    run_in_turn<<<1, 1 << LONE_BLOCK_BITS, 0, stream->cuda>>>(tasks, count);
    check_launch(stream);
}

/* The stacks are in shared memory: local ones would have the driver keep room for them in every thread. */
__global__ void evaluate(relax_filling filling, int stack_pitch)
{
    extern __shared__ double stacks[];
    for (int64_t place = filling.first + thread_index(); place < filling.first + filling.count;
         place += thread_count()) {
        const relax_cell cell = shape_cell_at(filling.shape, place, false);
        const double value = filling_value(&filling, cell, stacks + threadIdx.x * stack_pitch);
        if (!filling_accepts(&filling, value)) {
            atomicMin(reinterpret_cast<unsigned long long *>(filling.first_bad), place);
            return;
        }
        real_store(filling.to, shape_index(filling.shape, cell), (real)value);
    }
}

void fill(device_stream *stream, const relax_filling *filling)
{
    const int stack_pitch = filling->stack | 1; /* odd, so that threads use different banks */
    const size_t stack_bytes = stack_pitch * sizeof(double);
    const unsigned threads = lesser(BLOCK_THREADS, (int64_t)(USUAL_SHARED_BYTES / stack_bytes));
    const unsigned blocks = lesser(divide_up(filling->count, threads), 8192);
    evaluate<<<blocks, threads, threads * stack_bytes, stream->cuda>>>(*filling, stack_pitch);
    check_launch(stream);
}

const fused_kernel &kernel_for(const relax_level *level, fusion type, int64_t sweeps)
{
    if (level->weights.by_place == nullptr) {
        return IN_PRECISION(RELAX_VARYING);
    }
    if (type != FUSED_JACOBI && level_colours(level) > 2) {
        return IN_PRECISION(RELAX_SEAMS);
    }
    if (IN_PRECISION(RELAX_WINDOWS).max_sweeps(level, type) > 0) {
        return IN_PRECISION(RELAX_WINDOWS);
    }
    const int in_relay = IN_PRECISION(RELAX_RELAY).max_sweeps(level, type);
    if (in_relay > 0 && in_relay <= sweeps) {
        return IN_PRECISION(RELAX_RELAY);
    }
    return level_is_flat(level) ? IN_PRECISION(RELAX_STRIPS) : IN_PRECISION(RELAX_SLABS);
}

int fused_sweeps(const relax_level *level, fusion type, int64_t wanted)
{
    if (level->shape.cells[0] < MIN_ALIGNED_ROW || is_small(level->shape) ||
        (type == FUSED_JACOBI && IN_PRECISION(chip_holds)(level))) {
        return 0;
    }
    return (int)lesser(kernel_for(level, type, wanted).max_sweeps(level, type), wanted);
}

void run_fused(device_stream *stream, const fused_pass *pass)
{
    kernel_for(&pass->level, pass->type, pass->sweeps).run(stream, pass);
    check_launch(stream);
}

} // namespace

const relax_backend IN_PRECISION(RELAX_ON_CUDA) = {run, run_together, fill, fused_sweeps, run_fused};
