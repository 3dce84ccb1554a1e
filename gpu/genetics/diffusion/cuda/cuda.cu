/*
 * The diffusion's programs on a GPU.
 *
 * A small grid has too few lines to fill the card, and a pass over it takes less time than a launch. So a
 * block runs a whole solve, with a barrier between passes and its arrays in shared memory if they fit, and
 * the card is filled with many solves. A large grid gets a launch for each pass instead. Either way each item
 * of a pass is one thread's, so the spectrum does not depend on which is used.
 */
#include "gpu/device/launch.cuh"
#include "gpu/genetics/diffusion/backend.h"
#include "gpu/genetics/diffusion/ops/perform.h"

constexpr int MAX_SOLVE_THREADS = 512;
constexpr int PASS_THREADS = 128;
constexpr size_t STATIC_SHARED_BYTES = 1 << 10;

/* With more solves than multiprocessors, several blocks on each gain more than a larger array on the chip. */
constexpr size_t CROWDED_SHARED_BYTES = 74 << 10;

static_assert(sizeof(diffusion_pass) <= STATIC_SHARED_BYTES, "the launch leaves it no more room");

/* The block's first threads set up a pass for the others, which must then wait. */
static __device__ __forceinline__ void begin_pass(diffusion_pass *pass, const diffusion_solve *solve,
                                                  const instruction *step, int index, double *table,
                                                  double *arrays, bool begins_stage)
{
    const stage *const current = &solve->stages[step->stage];
    if (begins_stage && threadIdx.x == blockDim.x - 1) {
        pass_begin_stage(pass, solve, current, table, arrays);
    }
    if (current->type == STAGE_EVOLVE && (int)threadIdx.x < current->axis_count) {
        pass_begin_step(pass, current, step, solve->resolution, part_of_step(current, index),
                        (int)threadIdx.x);
    }
    __syncthreads();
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
    extern __shared__ double on_chip[];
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
        const bool begins_stage = i == first || step->stage != step[-1].stage;
        const int passes = stage_passes(current, resolution);
        for (int index = 0; index < passes; index++) {
            if (axis_of_pass(current, index) == EXPLICIT_PASS) {
                begin_pass(&pass, solve, step, index, table, arrays, begins_stage && index == 0);
            }
            perform_items(&pass, index, (int)threadIdx.x, pass_items(current, resolution, index),
                          (int)blockDim.x);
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
    begin_pass(&pass, solve, &solve->instructions[part.instruction], part.pass, solve->workspace,
               solve->workspace + table_doubles(solve), true);
    perform_items(&pass, part.pass, part.first_item + (int)thread_index(), part.end_item,
                  (int)thread_count());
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

    /* Only the explicit pass has an item for each mass, so extra threads pay only on an idle card. */
    const int masses_a_thread = is_crowded ? 24 : 2;
    const int threads =
        (int)lesser(divide_up(masses, masses_a_thread * WARP_LANES) * WARP_LANES, MAX_SOLVE_THREADS);
    allow_shared_bytes(stream, follow_programs, allowed);
    follow_programs<<<solves->count, threads, shared_doubles * sizeof(double), stream->cuda>>>(
        solves->on_device, first, end, (int)shared_doubles);
    check_launch(stream);
}

static void run_pass(device_stream *stream, const diffusion_solve *solve, pass_part part)
{
    constexpr int BLOCKS_A_PROCESSOR = 8;
    const int blocks = (int)lesser(divide_up(part.end_item - part.first_item, PASS_THREADS),
                                   stream->processors * BLOCKS_A_PROCESSOR);
    share_pass<<<blocks, PASS_THREADS, 0, stream->cuda>>>(solve, part);
    check_launch(stream);
}

extern "C" const diffusion_backend *diffusion_on_cuda(void)
{
    static const diffusion_backend BACKEND = {run_solves, run_pass, 0.002, 0.1, 6, INFINITY};
    return &BACKEND;
}
