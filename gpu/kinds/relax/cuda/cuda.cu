/*
 * The GPU back end of `relax`: generic kernels that run any task with a thread for each cell, and the
 * dispatch to the specialised ones. A large range takes one launch for each phase. A small one runs in a
 * single block, with barriers between phases and between tasks.
 */
#include "gpu/kinds/relax/cuda/tiling.cuh"

namespace
{

constexpr int SINGLE_BLOCK_BITS = 9;
constexpr int RESIDENT_BLOCKS = 4; /* which leaves a thread 64 registers */

/* A tree reduction in a fixed order. Only thread 0 gets the total. */
__device__ relax_reduction block_reduce(relax_reduction own)
{
    __shared__ relax_reduction reductions[BLOCK_THREADS];
    for (unsigned half = BLOCK_THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) {
            reductions[threadIdx.x] = own;
        }
        __syncthreads();
        if (threadIdx.x < half) {
            reduction_add(&own, reductions[threadIdx.x + half]);
        }
    }
    return own;
}

/*
 * How a level holds its coefficients. A stencil's kernel is compiled for each form: its loads are then free
 * of branches, and it needs fewer registers, so that more of them are in flight.
 */
enum class form {
    UNIFORM,
    FLAT_FACES,
    RESISTIVITIES,
    OTHER
};

form form_of(const relax_level &level)
{
    if (level.resistivities != nullptr) {
        return form::RESISTIVITIES;
    }
    if (level.alphas[0] == nullptr) {
        return level.lambdas == nullptr ? form::UNIFORM : form::OTHER;
    }
    return level_is_flat(&level) ? form::FLAT_FACES : form::OTHER;
}

/*
 * Overwrites with constants what FORM fixes, so that the code for other forms is dropped. The result is
 * always true. A branch on it tells the compiler which pointers are not null; __builtin_assume does not.
 */
template <form FORM> __device__ __forceinline__ bool tell_compiler(relax_level &level)
{
    if (FORM == form::UNIFORM) {
        level = level_as_uniform(level);
        return true;
    }
    level.weights.by_place = nullptr;
    if (FORM == form::RESISTIVITIES) {
        level.alphas[0] = level.alphas[1] = level.alphas[2] = nullptr;
        return level.resistivities != nullptr && !level_is_flat(&level);
    }
    level.resistivities = nullptr;
    if (FORM == form::FLAT_FACES) {
        level = level_as_flat(level);
        return level.alphas[0] != nullptr && level.alphas[1] != nullptr;
    }
    return true;
}

__device__ bool tile_has_outer_cells(const relax_level &level)
{
    const bool along_x = blockIdx.x == 0 || blockIdx.x == gridDim.x - 1;
    const bool along_y = blockIdx.y == 0 || blockIdx.y == gridDim.y - 1;
    const bool along_z = blockIdx.z == 0 || blockIdx.z == gridDim.z - 1;
    return along_x || along_y || (along_z && !level_is_flat(&level));
}

template <int COUNT>
__device__ void store_partials(const relax_reduction (&own)[COUNT], relax_reduction *parts)
{
    UNROLL
    for (int k = 0; k < COUNT; k++) {
        const relax_reduction total = block_reduce(own[k]);
        if (threadIdx.x == 0) {
            parts_of_reduction(parts, k)[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] =
                total;
        }
    }
}

/* The inner cells have a loop to themselves, which knows nothing of walls. */
template <task_operation OPERATION, form FORM>
__device__ __forceinline__ void perform_stencil(relax_task task, int phase, const tiling &tiles,
                                                relax_reduction *reductions)
{
    if (!tell_compiler<FORM>(task.level)) {
        return;
    }
    perform_on_tile<OPERATION, cell_set::INNER>(task, phase, tiles, reductions);
    if (tile_has_outer_cells(task.level)) {
        perform_at_walls<OPERATION>(task, phase, tiles, reductions);
    }
}

/*
 * If the operation is a reduction, each block writes its partial result to `parts`. With WALLS_APART, a
 * stencil visits the inner cells first, and then those at the walls.
 */
template <task_operation OPERATION, bool REDUCES, form FORM = form::OTHER, bool WALLS_APART = false>
__global__ __launch_bounds__(BLOCK_THREADS, WALLS_APART ? RESIDENT_BLOCKS : 0) void run_phase(
    const __grid_constant__ relax_task task, int phase, tiling tiles, relax_reduction *parts)
{
    relax_reduction reductions[REDUCTIONS_OF(OPERATION)];
    clear_reductions(reductions, REDUCTIONS_OF(OPERATION));
    if constexpr (WALLS_APART) {
        perform_stencil<OPERATION, FORM>(task, phase, tiles, reductions);
    } else {
        perform_on_tile<OPERATION>(task, phase, tiles, reductions);
    }
    if (REDUCES) {
        store_partials(reductions, parts);
    }
}

/* A block for each of a task's reductions. */
__global__ __launch_bounds__(BLOCK_THREADS) void reduce_partials(relax_reduction *parts, unsigned count,
                                                                 relax_reduction *total)
{
    relax_reduction reduction = empty_reduction();
    for (unsigned part = threadIdx.x; part < count; part += BLOCK_THREADS) {
        reduction_add(&reduction, parts_of_reduction(parts, blockIdx.x)[part]);
    }
    reduction = block_reduce(reduction);
    if (threadIdx.x == 0) {
        total[blockIdx.x] = reduction;
    }
}

template <task_operation OPERATION> __device__ void perform_all_phases(const relax_task &task)
{
    const tiling tiles = tile_for_one_block(task.range, SINGLE_BLOCK_BITS);
    relax_reduction unused = empty_reduction();
    for (int phase = 0; phase < task.phases; phase++) {
        perform_on_tile<OPERATION>(task, phase, tiles, &unused);
        __syncthreads();
    }
}

template <task_operation OPERATION>
__global__ __launch_bounds__(1 << SINGLE_BLOCK_BITS) void run_in_one_block(relax_task task)
{
    perform_all_phases<OPERATION>(task);
}

/*
 * Runs small tasks back to back. The list is copied to shared memory first, since fetching one task from
 * global memory takes as long as running it.
 */
__global__ __launch_bounds__(1 << SINGLE_BLOCK_BITS) void run_task_list(const relax_task *listed, int count)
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

template <task_operation OPERATION, bool REDUCES> auto stencil_kernel_for(const relax_level &level)
{
    switch (form_of(level)) {
    case form::UNIFORM:
        return run_phase<OPERATION, REDUCES, form::UNIFORM, true>;
    case form::FLAT_FACES:
        return run_phase<OPERATION, REDUCES, form::FLAT_FACES, true>;
    case form::RESISTIVITIES:
        return run_phase<OPERATION, REDUCES, form::RESISTIVITIES, true>;
    case form::OTHER:
        break;
    }
    return run_phase<OPERATION, REDUCES, form::OTHER, true>;
}

/* In short rows, each wall across x that was visited apart would cost another pass over memory. */
template <task_operation OPERATION, bool REDUCES> auto phase_kernel_for(const relax_level &level)
{
    if constexpr (IS_STENCIL(OPERATION)) {
        if (level.shape.cells[0] >= MIN_ALIGNED_ROW) {
            return stencil_kernel_for<OPERATION, REDUCES>(level);
        }
    }
    return run_phase<OPERATION, REDUCES>;
}

template <task_operation OPERATION, bool REDUCES>
void launch_phases(device_stream *stream, const relax_task *task)
{
    dim3 grid;
    const tiling tiles = tile_for_grid(task->range, &grid);
    const auto kernel = phase_kernel_for<OPERATION, REDUCES>(task->level);
    for (int phase = 0; phase < task->phases; phase++) {
        kernel<<<grid, BLOCK_THREADS, 0, stream->cuda>>>(*task, phase, tiles, task->reduction_parts);
    }
    if (REDUCES) {
        reduce_partials<<<REDUCTIONS_OF(OPERATION), BLOCK_THREADS, 0, stream->cuda>>>(
            task->reduction_parts, grid.x * grid.y * grid.z, task->reduction);
    }
}

bool is_small(grid_shape range)
{
    return shape_cells(range) <= SMALL_RANGE_CELLS;
}

void run(device_stream *stream, const relax_task *task)
{
    const bool sweeps = task->operation == TASK_JACOBI || task->operation == TASK_RED_BLACK;
    if (sweeps && IN_PRECISION(fits_on_chip)(&task->level)) {
        IN_PRECISION(run_on_chip)(stream, task);
    } else if (task->phases > 1 && is_small(task->range)) {
        const auto kernel =
            task->operation == TASK_JACOBI ? run_in_one_block<TASK_JACOBI> : run_in_one_block<TASK_RED_BLACK>;
        kernel<<<1, 1 << SINGLE_BLOCK_BITS, 0, stream->cuda>>>(*task);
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
            REDUCING_OPERATIONS(X)
#undef X
        }
    }
    check_launch(stream);
}

void run_together(device_stream *stream, const relax_task *tasks, int count)
{
    run_task_list<<<1, 1 << SINGLE_BLOCK_BITS, 0, stream->cuda>>>(tasks, count);
    check_launch(stream);
}

/* The rest of a run, if it is too long for one pass of strips and ends with one of the relay's warps. */
bool suits_short_relay(fusion type, int64_t sweeps)
{
    const int64_t stages = sweeps * two_colour_stages(type);
    return stages > STRIP_STAGES && stages % RELAY_WARP_STAGES == 0;
}

const fused_kernel &kernel_for(const relax_level *level, fusion type, int64_t sweeps)
{
    if (type == FUSED_DESCENT || type == FUSED_ASCENT) {
        return IN_PRECISION(RELAX_HALF_CYCLES);
    }
    if (type == FUSED_RESTRICTION) {
        return IN_PRECISION(RELAX_RESTRICTION);
    }
    if (level->weights.by_place == nullptr) {
        return IN_PRECISION(RELAX_VARYING);
    }
    if (IN_PRECISION(RELAX_WINDOWS).max_sweeps(level, type) > 0) {
        return IN_PRECISION(RELAX_WINDOWS);
    }
    const bool has_seams = type != FUSED_JACOBI && level_colours(level) > 2;
    const fused_kernel &relay = has_seams ? IN_PRECISION(RELAX_RELAY_SEAMS) : IN_PRECISION(RELAX_RELAY);
    const int relay_sweeps = relay.max_sweeps(level, type);
    if (relay_sweeps > 0 && relay_sweeps <= sweeps) {
        return relay;
    }
    if (has_seams) {
        return IN_PRECISION(RELAX_SEAMS);
    }
    if (relay_sweeps > 0 && suits_short_relay(type, sweeps)) {
        return relay;
    }
    return level_is_flat(level) ? IN_PRECISION(RELAX_STRIPS) : IN_PRECISION(RELAX_SLABS);
}

int fused_sweeps(const relax_level *level, fusion type, int64_t wanted)
{
    if (type == FUSED_DESCENT) {
        return (int)lesser(IN_PRECISION(RELAX_HALF_CYCLES).max_sweeps(level, type), wanted);
    }
    if (level->shape.cells[0] < MIN_ALIGNED_ROW || is_small(level->shape) ||
        (only_sweeps(type) && IN_PRECISION(fits_on_chip)(level))) {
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

const relax_backend IN_PRECISION(RELAX_ON_CUDA) = {run, run_together, fused_sweeps, run_fused};
