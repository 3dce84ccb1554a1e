/*
 * The interpreter, for a machine without NVRTC, a formula too long for it, and a job too short to wait for
 * it.
 */
#include "gpu/kinds/evolve/cuda/interpreter.h"

#include "gpu/device/launch.cuh"
#include "gpu/device/launch_trace.h"
#include "gpu/kinds/evolve/cuda/cell_group.cuh"

namespace
{

constexpr int MANY_CELLS = 32 / sizeof(real);
constexpr int MAX_THREADS = 128;
constexpr size_t MAX_SLOT_BYTES = USUAL_SHARED_BYTES - BATCH_INSTRUCTIONS * sizeof(bytecode);
constexpr size_t MAX_SPILLED_BYTES = 16 << 20; /* unless one block needs more */

/* There is a thread for each CELLS cells, and blockIdx.y counts the tables of interpreter_tabulate. */
template <int CELLS>
__global__ void __launch_bounds__(MAX_THREADS, 5)
    interpret(const __grid_constant__ program_arguments given, interpreted_program program)
{
    extern __shared__ int4 shared_slots[];
    const int64_t warp = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / WARP_LANES;
    const int64_t first = warp * CELLS * WARP_LANES + threadIdx.x % WARP_LANES;
    cell_group<CELLS>(given, first, shared_slots, program.slots).run(program);
}

/* For a program whose slots do not fit in shared memory. */
__global__ void __launch_bounds__(WARP_LANES)
    interpret_spilled(const __grid_constant__ program_arguments given, interpreted_program program,
                      real *slots)
{
    real *const own = slots + ((int64_t)blockIdx.y * gridDim.x + blockIdx.x) * WARP_LANES * program.slots;
    for (int64_t first = blockIdx.x * WARP_LANES; first < shape_values(given.task.shape);
         first += thread_count()) {
        cell_group<1>(given, first + threadIdx.x, own, program.slots).run(program);
    }
}

void run_spilled(evolve_interpreter *self, const program_arguments &arguments, int tables)
{
    const interpreted_program &program = self->programs[arguments.program_id];
    const size_t bytes_each = sizeof(real) * WARP_LANES * program.slots * tables;
    const unsigned blocks = lesser(divide_up(shape_values(arguments.task.shape), WARP_LANES),
                                   greater((int64_t)(MAX_SPILLED_BYTES / bytes_each), 1));
    if (self->spilled_bytes < blocks * bytes_each) {
        device_release(self->stream, self->spilled_slots);
        self->spilled_slots = device_allocate(self->stream, blocks * bytes_each);
        self->spilled_bytes = self->spilled_slots != nullptr ? blocks * bytes_each : 0;
    }
    if (self->spilled_slots != nullptr) {
        trace_launch("evolve/interpreter/spilled");
        interpret_spilled<<<dim3(blocks, tables), WARP_LANES, 0, self->stream->cuda>>>(
            arguments, program, (real *)self->spilled_slots);
    }
}

/* False if a warp's slots would not fit in shared memory. */
template <int CELLS>
bool run_in_shared_memory(evolve_interpreter *self, const program_arguments &arguments, int tables)
{
    const interpreted_program &program = self->programs[arguments.program_id];
    const size_t thread_bytes = CELLS * sizeof(real) * program.slots;
    int threads = MAX_THREADS;
    while (threads >= WARP_LANES && threads * thread_bytes > MAX_SLOT_BYTES) {
        threads /= 2;
    }
    if (threads < WARP_LANES) {
        return false;
    }
    const dim3 blocks(divide_up(shape_values(arguments.task.shape), CELLS * threads), tables);
    trace_launch(CELLS > 1 ? "evolve/interpreter/many" : "evolve/interpreter/one");
    interpret<CELLS><<<blocks, threads, threads * thread_bytes, self->stream->cuda>>>(arguments, program);
    return true;
}

void run_tables(evolve_interpreter *self, const program_arguments &arguments, int tables)
{
    const bool is_large =
        shape_values(arguments.task.shape) > (int64_t)self->stream->processors * MAX_CELLS_ONE_BY_ONE;
    if (!(is_large && run_in_shared_memory<MANY_CELLS>(self, arguments, tables)) &&
        !run_in_shared_memory<1>(self, arguments, tables)) {
        run_spilled(self, arguments, tables);
    }
    check_launch(self->stream);
}

} // namespace

void IN_PRECISION(interpreter_run)(evolve_interpreter *self, const program_arguments *arguments)
{
    run_tables(self, *arguments, 1);
}

void IN_PRECISION(interpreter_tabulate)(evolve_interpreter *self, const program_arguments *arguments,
                                        int tables, double steps_apart)
{
    program_arguments for_tables = *arguments;
    for_tables.time_between_tables = steps_apart;
    run_tables(self, for_tables, tables);
}
