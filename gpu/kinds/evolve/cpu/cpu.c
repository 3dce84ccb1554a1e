/*
 * The CPU back end: an interpreter on blocks of cells. Each instruction is a vectorised loop over a block, so
 * the cost of interpreting is shared by hundreds of cells, and values stay in the core's first cache.
 */
#include "gpu/kinds/evolve/backend.h"
#include "gpu/kinds/evolve/cpu/block.h"
#include "gpu/kinds/evolve/cpu/routine.h"

/* In calls on a block, of which a core does some five million a second. */
enum {
    MIN_THREAD_CALLS = 128,
    BAND_CALLS = 1 << 18 /* for each thread, between two looks at whether to stop */
};

enum {
    LINE_VALUES = CACHE_LINE_BYTES / sizeof(real),
    MAX_CACHED_VALUES = 1 << 15 /* of an array */
};

/* One thread's. */
typedef struct {
    void *memory;
    real *registers;
    const real **values; /* where each register's value is: in it, or in an array */
    cell_block *block;
} workspace;

typedef struct {
    job_run *run;
    bool has_stopped;
    cpu_routine routines[EVOLVE_MAX_PROGRAMS];
    int thread_count;
    workspace threads[];
} cpu_stepper;

typedef struct {
    const real *values;
    int64_t lead; /* of its furthest load or store, over the cell */
} array_stream;

/* A routine on one task. */
typedef struct {
    const cpu_routine *routine;
    const evolve_task *task;
    int64_t values; /* of an array */
    array_stream streams[EVOLVE_ARRAYS];
    int stream_count; /* 0 where the arrays stay in the cache anyway */
    int lanes_of_share;
} program_run;

static void close_cpu(void *stepper)
{
    cpu_stepper *const self = stepper;
    for (int id = 0; id < EVOLVE_MAX_PROGRAMS; id++) {
        routine_destroy(&self->routines[id], self->run);
    }
    for (int thread = 0; thread < self->thread_count; thread++) {
        run_free(self->run, self->threads[thread].memory);
    }
    run_free(self->run, self);
}

static bool make_workspace(workspace *space, job_run *run, int registers)
{
    const size_t register_values = (size_t)registers * BLOCK_VALUES;
    const size_t bytes =
        register_values * sizeof(real) + (size_t)registers * sizeof(real *) + sizeof(cell_block);
    space->memory = run_allocate(run, (int64_t)bytes + 2 * (int64_t)CACHE_LINE_BYTES, 1);
    if (space->memory == NULL) {
        return false;
    }
    space->registers = on_cache_line(space->memory);
    space->values = (const real **)(space->registers + register_values);
    space->block = (cell_block *)(space->values + registers);
    return true;
}

static void *open_cpu(job_run *run, const evolve_model *model)
{
    const int64_t blocks = divide_up(shape_values(model->box.shape), BLOCK_VALUES);
    const int threads = (int)lesser(run->stream->processors, blocks);
    cpu_stepper *const self =
        run_allocate(run, (int64_t)(sizeof *self + (size_t)threads * sizeof(workspace)), 1);
    if (self == NULL) {
        return NULL;
    }
    self->run = run;
    self->thread_count = threads;
    bool is_made = true;
    int registers = 0;
    for (int id = 0; id < model->program_count && is_made; id++) {
        is_made = routine_create(&self->routines[id], run, &model->programs[id]);
        registers = (int)greater(registers, self->routines[id].registers);
    }
    for (int thread = 0; thread < threads && is_made; thread++) {
        is_made = make_workspace(&self->threads[thread], run, registers);
    }
    if (!is_made) {
        close_cpu(self);
        return NULL;
    }
    return self;
}

/* Finds how far ahead of a block each array is first needed. */
static void plan_prefetching(program_run *running)
{
    const evolve_task *const task = running->task;
    const cpu_routine *const routine = running->routine;
    int stream_of[EVOLVE_ARRAYS] = {0}; /* plus 1 */
    int kernels = 0;
    for (int index = routine->shared_count; index < routine->count; index++) {
        const evolve_instruction *const instruction = routine->calls[index].instruction;
        kernels += routine->calls[index].kernel != NULL;
        if (instruction->operation != OP_LOAD && instruction->operation != OP_STORE) {
            continue;
        }
        if (stream_of[instruction->index] == 0) {
            running->streams[running->stream_count++] = (array_stream){task->arrays[instruction->index], 0};
            stream_of[instruction->index] = running->stream_count;
        }
        array_stream *const stream = &running->streams[stream_of[instruction->index] - 1];
        const grid_cell offset = {{0, instruction->offset[1], instruction->offset[2]}};
        stream->lead = greater(stream->lead, shape_index(task->shape, offset));
    }
    running->lanes_of_share = (int)divide_up(BLOCK_VALUES / LINE_VALUES, greater(kernels, 1)) * LINE_VALUES;
}

/*
 * A block's arrays are read in one burst and written in another, and memory would be idle in between. So each
 * kernel is preceded by a share of the next block's loads.
 */
PORTABLE void prefetch_share(const program_run *running, const cell_block *block, int *lanes_done)
{
    const int end = (int)lesser(*lanes_done + running->lanes_of_share, BLOCK_VALUES);
    for (const array_stream *stream = running->streams; stream < running->streams + running->stream_count;
         stream++) {
        const int64_t next = block->first + BLOCK_VALUES + stream->lead;
        for (int lane = *lanes_done; lane < end && next + lane < running->values; lane += LINE_VALUES) {
            prefetch(stream->values + next + lane);
        }
    }
    *lanes_done = end;
}

PORTABLE void find_operands(const routine_call *call, const workspace *space, block_operand *operands)
{
    for (int k = 0; k < call->operand_count; k++) {
        const value_place place = call->operands[k];
        operands[k] = place.shared != NULL ? (block_operand){place.shared, 0}
                                           : (block_operand){space->values[place.in_register], CHUNK_VALUES};
    }
}

static void run_shared_calls(const cpu_routine *routine, const workspace *space, real time, real step)
{
    for (const routine_call *call = routine->calls; call < routine->calls + routine->shared_count; call++) {
        if (call->kernel != NULL) {
            block_operand operands[MAX_KERNEL_OPERANDS];
            find_operands(call, space, operands);
            call->kernel(call->result.shared, operands, 1);
            continue;
        }
        for (int lane = 0; lane < CHUNK_VALUES; lane++) {
            call->result.shared[lane] = call->instruction->operation == OP_TIME ? time : step;
        }
    }
}

/* Returns where the value is. */
PORTABLE const real *compute(const routine_call *call, const workspace *space, const block_operand *operands)
{
    const cell_block *const block = space->block;
    real *result = space->registers + (int64_t)call->result.in_register * BLOCK_VALUES;
    if (call->kernel == NULL) {
        return block_leaf(block, call->instruction, result);
    }
    if (call->stored_to != NO_ARRAY && block->values % CHUNK_VALUES == 0) {
        result = (real *)block->task->arrays[call->stored_to] + block->first;
    }
    call->kernel(result, operands, block->chunks);
    return result;
}

/* Returns the earliest divergence that it finds. */
static uint64_t run_block(const program_run *running, const workspace *space, int64_t index)
{
    const cpu_routine *const routine = running->routine;
    const evolve_task *const task = running->task;
    uint64_t diverged = NOT_DIVERGED;
    int lanes_prefetched = 0;
    block_locate(space->block, task, index * BLOCK_VALUES);
    for (const routine_call *call = routine->calls + routine->shared_count;
         call < routine->calls + routine->count; call++) {
        const evolve_instruction *const instruction = call->instruction;
        block_operand operands[MAX_KERNEL_OPERANDS] = {{0}};
        find_operands(call, space, operands);
        if (instruction->operation == OP_STORE) {
            block_store(space->block, instruction->index, operands[0]);
        } else if (instruction->operation != OP_CHECK) {
            if (call->kernel != NULL) {
                prefetch_share(running, space->block, &lanes_prefetched);
            }
            space->values[call->result.in_register] = compute(call, space, operands);
        } else if (!(instruction->is_lasting && task->skips_lasting_checks) &&
                   !block_is_finite(space->block, operands[0])) {
            const uint64_t found = divergence_of(task->step, instruction->index);
            diverged = found < diverged ? found : diverged;
        }
    }
    return diverged;
}

static void run_blocks(const program_run *running, const workspace *space, int64_t first, int64_t end)
{
    uint64_t *const diverged = running->task->diverged;
    uint64_t earliest = NOT_DIVERGED;
    for (int64_t index = first; index < end; index++) {
        const uint64_t found = run_block(running, space, index);
        earliest = found < earliest ? found : earliest;
    }
    if (earliest != NOT_DIVERGED) {
#pragma omp critical(evolve_divergence)
        *diverged = earliest < *diverged ? earliest : *diverged;
    }
}

static void run_band(const cpu_stepper *self, const program_run *running, int64_t first, int64_t blocks)
{
    const int threads =
        (int)lesser(lesser(self->thread_count, blocks), blocks * running->routine->count / MIN_THREAD_CALLS);
    if (threads <= 1) {
        run_blocks(running, &self->threads[0], first, first + blocks);
        return;
    }
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int share = 0; share < threads; share++) {
        run_blocks(running, &self->threads[share], first + blocks * share / threads,
                   first + blocks * (share + 1) / threads);
    }
}

static void run_on_cpu(void *stepper, const evolve_program *program, const evolve_task *task)
{
    cpu_stepper *const self = stepper;
    const cpu_routine *const routine = &self->routines[program->id];
    run_shared_calls(routine, &self->threads[0], (real)time_at(task->step, program->time_in_step, task->dt),
                     (real)task->step);
    program_run running = {routine, task, .values = shape_values(task->shape)};
    if (running.values > MAX_CACHED_VALUES) {
        plan_prefetching(&running);
    }
    const int64_t blocks = divide_up(running.values, BLOCK_VALUES);
    const int64_t band = divide_up(BAND_CALLS, routine->count) * self->thread_count;
    for (int64_t first = 0; first < blocks && !self->has_stopped; first += band) {
        run_band(self, &running, first, lesser(band, blocks - first));
        self->has_stopped = blocks > band && !run_keep_going(self->run);
    }
}

const evolve_backend IN_PRECISION(EVOLVE_ON_CPU) = {.open = open_cpu, .close = close_cpu, .run = run_on_cpu};
