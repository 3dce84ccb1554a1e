#include "gpu/genetics/diffusion/wave.h"

#include "gpu/genetics/diffusion/ops/perform.h"
#include "protocol/base/memory.h"
#include "protocol/genetics/expectation.h"

#include <stdlib.h>

enum {
    CELLS_FOR_THREADS = 20000 /* fewer take less time than waking the host's threads */
};

static const diffusion_backend *backend_of(const device_stream *stream)
{
#ifdef GPUSIM_CUDA
    if (stream->owner->type == BACKEND_CUDA) {
        return diffusion_on_cuda();
    }
#endif
    (void)stream;
    return diffusion_on_cpu();
}

bool wave_create(solve_wave *wave, job_run *run, const sample_plan *sample)
{
    wave->run = run;
    wave->speed = (device_speed){backend_of(run->stream), run->stream->processors};
    wave->cells = sample->cells;
    int64_t largest = 0;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        largest = greater(largest, sample->axes[axis].chromosomes);
    }
    const size_t bytes = (size_t)(largest + 1) * sizeof(double);
    double *const log_factorials = must_allocate(bytes);
    for (int64_t n = 2; n <= largest; n++) {
        log_factorials[n] = REPRODUCIBLE(lgamma)((double)n + 1);
    }
    wave->log_factorials = device_copy_of(run->stream, log_factorials, bytes);
    free(log_factorials);
    return wave->log_factorials != NULL;
}

void wave_destroy(solve_wave *wave)
{
    device_stream *const stream = wave->run->stream;
    device_release(stream, wave->log_factorials);
    device_release(stream, wave->programs.memory);
    device_release(stream, wave->workspace.memory);
    device_release(stream, wave->spectra.memory);
    run_free(wave->run, wave->staging.memory);
    free(wave->solves);
    free(wave->times);
}

static size_t workspace_bytes(const diffusion_program *program, int resolution)
{
    return (size_t)workspace_doubles(program->table_nodes, program->max_masses[resolution - COARSEST]) *
           sizeof(double);
}

static size_t spectra_bytes(const solve_wave *wave, int components)
{
    return (size_t)components * RESOLUTIONS * (size_t)wave->cells * sizeof(double);
}

static size_t stages_bytes(const diffusion_program *program)
{
    return (size_t)program->stage_count * sizeof(stage);
}

static size_t instructions_bytes(const diffusion_program *program)
{
    return (size_t)program->instruction_count * sizeof(instruction);
}

/* Adds a program's instructions to `times`, if that is not NULL. Returns their load. */
static double add_times(const device_speed *speed, const diffusion_program *program, instruction_time *times)
{
    double load = 0;
    instruction_time time = {0};
    for (int i = 0; i < program->instruction_count; i++) {
        const int current = program->instructions[i].stage;
        if (i == 0 || current != program->instructions[i - 1].stage) {
            time = time_among_solves(speed, &program->stages[current]);
        }
        load += time.load;
        if (times != NULL) {
            times[i].latency = fmax(times[i].latency, time.latency);
            times[i].load += time.load;
        }
    }
    return load;
}

wave_progress wave_choose(const solve_wave *wave, spectrum_component *const *components, int planned,
                          int waiting)
{
    const device_speed *const speed = &wave->speed;
    if (should_run_alone(speed, &components[0]->program, waiting)) {
        return (wave_progress){.count = 1, .is_alone = true};
    }
    const int first_masses = components[0]->program.max_masses[RESOLUTIONS - 1];
    double bytes = 0;
    double load = 0;
    int count = 0;
    for (; count < planned && (load < speed->backend->wave_time || count < speed->processors); count++) {
        const diffusion_program *const program = &components[count]->program;
        bytes += (double)spectra_bytes(wave, 1);
        for (int resolution = COARSEST; resolution <= FINEST; resolution++) {
            bytes += (double)workspace_bytes(program, resolution);
        }
        const bool is_larger = program->max_masses[RESOLUTIONS - 1] > first_masses;
        if (count > 0 &&
            (bytes > MAX_WAVE_BYTES || (is_larger && should_run_alone(speed, program, waiting)))) {
            break;
        }
        load += add_times(speed, program, NULL);
    }
    return (wave_progress){.count = count};
}

static bool reserve_on_device(device_stream *stream, kept_buffer *buffer, size_t bytes)
{
    if (bytes > buffer->bytes) {
        device_release(stream, buffer->memory);
        buffer->memory = device_allocate(stream, bytes);
        buffer->bytes = buffer->memory != NULL ? bytes : 0;
    }
    return buffer->memory != NULL;
}

static bool reserve_on_host(job_run *run, kept_buffer *buffer, size_t bytes)
{
    if (bytes > buffer->bytes) {
        run_free(run, buffer->memory);
        buffer->memory = run_allocate(run, (int64_t)bytes, 1);
        buffer->bytes = buffer->memory != NULL ? bytes : 0;
    }
    return buffer->memory != NULL;
}

static size_t solves_bytes(const solve_wave *wave)
{
    return (size_t)wave->progress.count * RESOLUTIONS * sizeof(diffusion_solve);
}

/* The solves come first, and then each component's stages and instructions. */
static void lay_out_programs(solve_wave *wave)
{
    const int count = wave->progress.count;
    char *const staged = wave->staging.memory;
    const char *const on_device = wave->programs.memory;
    char *workspace = wave->workspace.memory;
    size_t stages_at = solves_bytes(wave);
    for (int i = 0; i < count; i++) {
        const diffusion_program *const program = &wave->components[i]->program;
        const size_t instructions_at = stages_at + stages_bytes(program);
        memcpy(staged + stages_at, program->stages, stages_bytes(program));
        memcpy(staged + instructions_at, program->instructions, instructions_bytes(program));
        for (int resolution = COARSEST; resolution <= FINEST; resolution++) {
            wave->solves[(FINEST - resolution) * count + i] = (diffusion_solve){
                .stages = (const stage *)(on_device + stages_at),
                .instructions = (const instruction *)(on_device + instructions_at),
                .instruction_count = program->instruction_count,
                .resolution = resolution,
                .spacing = program->spacing,
                .table_nodes = program->table_nodes,
                .max_masses = program->max_masses[resolution - COARSEST],
                .log_factorials = wave->log_factorials,
                .workspace = (double *)workspace,
                .spectrum =
                    (double *)wave->spectra.memory + (i * RESOLUTIONS + resolution - COARSEST) * wave->cells,
            };
            workspace += workspace_bytes(program, resolution);
        }
        stages_at = instructions_at + instructions_bytes(program);
    }
    memcpy(staged, wave->solves, solves_bytes(wave));
}

bool wave_begin(solve_wave *wave, spectrum_component *const *components, wave_progress progress)
{
    wave->components = components;
    wave->progress = progress;
    wave->workspace_bytes = 0;
    wave->instruction_count = 0;
    size_t program_bytes = solves_bytes(wave);
    for (int i = 0; i < progress.count; i++) {
        const diffusion_program *const program = &components[i]->program;
        program_bytes += stages_bytes(program) + instructions_bytes(program);
        wave->instruction_count = (int)greater(wave->instruction_count, program->instruction_count);
        for (int resolution = COARSEST; resolution <= FINEST; resolution++) {
            wave->workspace_bytes += workspace_bytes(program, resolution);
        }
    }
    device_stream *const stream = wave->run->stream;
    if (!reserve_on_device(stream, &wave->programs, program_bytes) ||
        !reserve_on_device(stream, &wave->workspace, wave->workspace_bytes) ||
        !reserve_on_device(stream, &wave->spectra, spectra_bytes(wave, progress.count)) ||
        !reserve_on_host(wave->run, &wave->staging, program_bytes)) {
        return false;
    }
    wave->solves = must_resize(wave->solves, solves_bytes(wave));
    lay_out_programs(wave);
    device_write(stream, wave->programs.memory, wave->staging.memory, program_bytes);

    free(wave->times);
    wave->times = must_allocate((size_t)wave->instruction_count * sizeof *wave->times);
    for (int i = 0; i < progress.count; i++) {
        add_times(&wave->speed, &components[i]->program, wave->times);
    }
    wave->total_time = progress.is_alone ? time_alone(&wave->speed, &components[0]->program) : 0;
    for (int i = 0; !progress.is_alone && i < wave->instruction_count; i++) {
        wave->total_time += fmax(wave->times[i].latency, wave->times[i].load);
    }
    return true;
}

static double advance_together(solve_wave *wave, double quota)
{
    const int first = wave->progress.instruction;
    double spent = 0;
    do {
        const instruction_time time = wave->times[wave->progress.instruction++];
        spent += fmax(time.latency, time.load);
    } while (spent < quota && !wave_is_over(wave));
    const solve_list solves = {wave->solves, wave->programs.memory, wave->progress.count * RESOLUTIONS};
    wave->speed.backend->run_solves(wave->run->stream, &solves, first, wave->progress.instruction);
    return spent;
}

/* One pass, or as much of it as the quota allows. */
static double advance_alone(solve_wave *wave, double quota)
{
    static const double MIN_PART_TIME = 500;
    wave_progress *const at = &wave->progress;
    const diffusion_program *const program = &wave->components[0]->program;
    const stage *const current = &program->stages[program->instructions[at->instruction].stage];
    const int resolution = wave->solves[at->solve].resolution;
    const int items = pass_items(current, resolution, at->pass);
    const double item_time = time_of_shared_pass(&wave->speed, current, resolution) / items;
    const double wanted = fmax(fmax(quota, MIN_PART_TIME) / item_time, 1);
    const int taken = (int)fmin(wanted, items - at->item);

    const diffusion_solve *const on_device = wave->programs.memory;
    wave->speed.backend->run_pass(wave->run->stream, &on_device[at->solve],
                                  (pass_part){at->instruction, at->pass, at->item, at->item + taken});
    at->item = (at->item + taken) % items;
    if (at->item == 0 && ++at->pass == stage_passes(current, resolution)) {
        at->pass = 0;
        at->solve = (at->solve + 1) % RESOLUTIONS;
        at->instruction += at->solve == 0;
    }
    return taken * item_time;
}

double wave_advance(solve_wave *wave, double quota)
{
    const double spent = wave->progress.is_alone ? advance_alone(wave, quota) : advance_together(wave, quota);
    wave->progress.time_spent += spent;
    return spent;
}

bool wave_read(solve_wave *wave)
{
    const size_t bytes = spectra_bytes(wave, wave->progress.count);
    return reserve_on_host(wave->run, &wave->staging, bytes) &&
           device_read(wave->run->stream, wave->staging.memory, wave->spectra.memory, bytes);
}

void wave_end(solve_wave *wave)
{
    const int count = wave->progress.count;
    const double *const spectra = wave->staging.memory;
#pragma omp parallel for num_threads(wave->run->stream->host_threads) if (count * wave->cells > \
                                                                          CELLS_FOR_THREADS)
    for (int i = 0; i < count; i++) {
        component_extrapolate(wave->components[i], spectra + (int64_t)i * RESOLUTIONS * wave->cells,
                              wave->cells);
    }
    wave->progress = (wave_progress){0};
}

bool wave_transfer(solve_wave *wave, checkpoint *saved)
{
    return checkpoint_device(saved, wave->workspace.memory, wave->workspace_bytes) &&
           checkpoint_device(saved, wave->spectra.memory, spectra_bytes(wave, wave->progress.count));
}
