/*
 * The diffusion's programs on a GPU.
 *
 * A small grid has too few lines to fill the card, and a pass over it takes less time than a launch. So a
 * block runs a whole solve, with a barrier between passes and its arrays in shared memory if they fit, and
 * the card is filled with many solves. A large grid gets a launch for each pass instead. Either way an item
 * of a pass is computed alike, so the spectrum does not depend on which is used.
 */
#include "gpu/device/launch.cuh"
#include "gpu/genetics/diffusion/backend.h"
#include "gpu/genetics/diffusion/cuda/shared_lines.cuh"
#include "gpu/genetics/diffusion/ops/perform.h"

constexpr int MAX_SOLVE_THREADS = 512; /* which fill a multiprocessor's registers */
constexpr int MASSES_A_THREAD = 12;    /* about half of a line, on a full card */
constexpr int PASS_THREADS = 128;
constexpr size_t STATIC_SHARED_BYTES = 3 << 10;

/* With more solves than multiprocessors, several blocks on each gain more than a larger array on the chip. */
constexpr size_t CROWDED_SHARED_BYTES = 72 << 10;

static_assert(sizeof(diffusion_pass) <= STATIC_SHARED_BYTES, "the launch leaves it no more room");

/* The block's first threads set up the passes of an instruction for the others, which must then wait. */
static __device__ __forceinline__ void begin_instruction(diffusion_pass *pass, const diffusion_solve *solve,
                                                         const instruction *step, double *table,
                                                         double *arrays, bool begins_stage)
{
    const stage *const current = &solve->stages[step->stage];
    if (begins_stage && threadIdx.x == blockDim.x - 1) {
        pass_begin_stage(pass, solve, current, table, arrays);
    }
    const int part = (int)threadIdx.x % FINEST;
    const int axis = (int)threadIdx.x / FINEST;
    if (current->type == STAGE_EVOLVE && part < solve->resolution && axis < current->axis_count) {
        pass_begin_step(pass, current, step, solve->resolution, part, axis);
    }
    __syncthreads();
}

/*
 * This thread's share of some items of a pass of a time step. One deme has few lines, mostly one, so a warp
 * takes each. That doubles the arithmetic, so with more demes a pair of lanes does.
 */
static __device__ __forceinline__ void evolve(const diffusion_pass *pass, int part, int axis, int first,
                                              int end, int thread, int threads)
{
    if (axis == EXPLICIT_PASS) {
        perform_evolution(pass, part, EXPLICIT_PASS, {first + thread, end, threads});
        return;
    }
    if (pass->axis_count == 1) {
        for (int line = first + thread / WARP_LANES; line < end; line += threads / WARP_LANES) {
            solve_by_warp(pass, part, line);
        }
        return;
    }
    const int in_warp = thread % WARP_LANES / LINE_ENDS;
    for (int line = first + thread / LINE_ENDS; line - in_warp < end; line += threads / LINE_ENDS) {
        if (pass->axis_count == 2) { /* the commonest case gets code of its own */
            solve_from_both_ends(pass, 2, part, axis, min(line, end - 1), line < end);
        } else {
            solve_from_both_ends(pass, pass->axis_count, part, axis, min(line, end - 1), line < end);
        }
    }
}

/* A whole time step, by one block. */
static __device__ __forceinline__ void take_step(const diffusion_pass *pass, int resolution)
{
    const int axis_count = pass->axis_count;
    for (int part = 0; part < resolution; part++) {
        for (int after = axis_count > 1 ? axis_count : 0; after >= 0; after--) {
            const int axis = after == axis_count ? EXPLICIT_PASS : after;
            const int items = axis == EXPLICIT_PASS ? pass->mass_count : pass->axes[axis].lines;
            evolve(pass, part, axis, 0, items, (int)threadIdx.x, (int)blockDim.x);
            __syncthreads();
        }
    }
}

/* How much of a workspace fits: all of it, its table of nodes, or none. */
PORTABLE int doubles_on_chip(const diffusion_solve *solve, int64_t room)
{
    const int64_t all = workspace_doubles(solve->table_nodes, solve->max_masses);
    if (all <= room) {
        return (int)all;
    }
    return table_doubles(solve) <= room ? table_doubles(solve) : 0;
}

static __device__ void copy_workspace(double *to, const double *from, int doubles)
{
    for (int i = (int)threadIdx.x; i < doubles; i += (int)blockDim.x) {
        to[i] = from[i];
    }
}

static __global__ void __launch_bounds__(MAX_SOLVE_THREADS)
    follow_programs(const diffusion_solve *solves, int first, int end, int shared_doubles)
{
    extern __shared__ __align__(16) double on_chip[];
    __shared__ diffusion_pass pass;
    const diffusion_solve *const solve = &solves[blockIdx.x];
    const int resolution = solve->resolution;
    const int count = solve->instruction_count;
    if (first >= count) {
        return;
    }
    const int doubles = doubles_on_chip(solve, shared_doubles);
    double *const table = doubles > 0 ? on_chip : solve->workspace;
    double *const arrays =
        (doubles > table_doubles(solve) ? on_chip : solve->workspace) + table_doubles(solve);
    if (first > 0) {
        copy_workspace(on_chip, solve->workspace, doubles);
    }
    for (int i = first; i < end && i < count; i++) {
        const instruction *const step = &solve->instructions[i];
        const stage *const current = &solve->stages[step->stage];
        begin_instruction(&pass, solve, step, table, arrays, i == first || step->stage != step[-1].stage);
        if (current->type == STAGE_EVOLVE) {
            take_step(&pass, resolution);
        } else {
            perform_instants(&pass, {(int)threadIdx.x, pass_items(current, resolution, 0), (int)blockDim.x});
            __syncthreads();
        }
    }
    if (end < count) {
        copy_workspace(solve->workspace, on_chip, doubles);
    }
}

static __global__ void __launch_bounds__(PASS_THREADS)
    share_pass(const diffusion_solve *solve, pass_part part)
{
    __shared__ diffusion_pass pass;
    begin_instruction(&pass, solve, &solve->instructions[part.instruction], solve->workspace,
                      solve->workspace + table_doubles(solve), true);
    const stage *const current = pass.current;
    const int thread = (int)thread_index();
    const int threads = (int)thread_count();
    if (current->type == STAGE_EVOLVE) {
        evolve(&pass, part_of_step(current, part.pass), axis_of_pass(current, part.pass), part.first_item,
               part.end_item, thread, threads);
    } else {
        perform_instants(&pass, {part.first_item + thread, part.end_item, threads});
    }
}

static void run_solves(device_stream *stream, const solve_list *solves, int first, int end)
{
    const bool is_crowded = solves->count > stream->processors;
    const int64_t allowed = (int64_t)(shared_bytes_allowed() - STATIC_SHARED_BYTES);
    const int64_t room = is_crowded ? lesser(allowed, CROWDED_SHARED_BYTES) : allowed;
    int64_t shared_doubles = 0;
    int64_t masses = 0;
    for (const diffusion_solve *solve = solves->on_host; solve < solves->on_host + solves->count; solve++) {
        shared_doubles = greater(shared_doubles, doubles_on_chip(solve, room / (int64_t)sizeof(double)));
        masses = greater(masses, solve->max_masses);
    }

    /* Only the explicit pass has an item for each mass, so extra threads pay only where there is room. */
    const int64_t blocks_that_fit =
        allowed / (shared_doubles * (int64_t)sizeof(double) + (int64_t)STATIC_SHARED_BYTES);
    const int64_t blocks = greater(lesser(divide_up(solves->count, stream->processors), blocks_that_fit), 1);
    const int64_t least_warps = divide_up(masses, MASSES_A_THREAD * WARP_LANES);
    const int64_t warps = lesser(greater(MAX_SOLVE_THREADS / WARP_LANES / blocks, least_warps),
                                 divide_up(masses, 2 * WARP_LANES));
    const int threads = (int)lesser(warps * WARP_LANES, MAX_SOLVE_THREADS);
    allow_shared_bytes(stream, follow_programs, allowed);
    follow_programs<<<solves->count, threads, shared_doubles * sizeof(double), stream->cuda>>>(
        solves->on_device, first, end, (int)shared_doubles);
    check_launch(stream);
}

static void run_pass(device_stream *stream, const diffusion_solve *solve, pass_part part)
{
    constexpr int BLOCKS_A_PROCESSOR = 8;
    const int64_t most_threads = (int64_t)(part.end_item - part.first_item) * LINE_ENDS;
    const int blocks =
        (int)lesser(divide_up(most_threads, PASS_THREADS), stream->processors * BLOCKS_A_PROCESSOR);
    share_pass<<<blocks, PASS_THREADS, 0, stream->cuda>>>(solve, part);
    check_launch(stream);
}

extern "C" const diffusion_backend *diffusion_on_cuda(void)
{
    static const diffusion_backend BACKEND = {run_solves, run_pass, 0.001, 0.035, 6, INFINITY};
    return &BACKEND;
}
