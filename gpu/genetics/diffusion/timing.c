#include "gpu/genetics/diffusion/timing.h"

#include "protocol/genetics/diffusion/plan.h"

/* A slice cannot end within an instruction that one processor runs. */
static const double MAX_INSTRUCTION_TIME = 10000;

/* The solves whose waits a processor overlaps. */
static const double OVERLAPPED_SOLVES = 8;

/* A GPU shares one deme's line among threads, which takes as long as some rows more. */
static const double SHARED_LINE_SPEEDUP = 7;
static const double SHARED_LINE_ROWS = 40;

static double row_latency(const device_speed *speed, const stage *current, int resolution)
{
    const int rows = current->axis_count > 0 ? grid_nodes(current->axes[0], resolution) : 0;
    const double in_turn =
        current->axis_count == 1 ? SHARED_LINE_ROWS + rows / SHARED_LINE_SPEEDUP : rows / 2.0;
    return speed->backend->row_time * in_turn;
}

instruction_time time_among_solves(const device_speed *speed, const stage *current)
{
    instruction_time time = {0};
    for (int resolution = COARSEST; resolution <= FINEST; resolution++) {
        const double busy = stage_work(current, resolution) * speed->backend->visit_time;
        const double waiting = stage_passes(current, resolution) * row_latency(speed, current, resolution);
        time.latency = busy + waiting;
        time.load += (busy + waiting / OVERLAPPED_SOLVES) / speed->processors;
    }
    return time;
}

double time_of_shared_pass(const device_speed *speed, const stage *current, int resolution)
{
    const double work = stage_work(current, resolution) / stage_passes(current, resolution);
    return speed->backend->start_time + row_latency(speed, current, resolution) +
           work * speed->backend->visit_time / speed->processors;
}

double time_alone(const device_speed *speed, const diffusion_program *program)
{
    double time = 0;
    for (int i = 0; i < program->instruction_count; i++) {
        const stage *const current = &program->stages[program->instructions[i].stage];
        for (int resolution = COARSEST; resolution <= FINEST; resolution++) {
            time += stage_passes(current, resolution) * time_of_shared_pass(speed, current, resolution);
        }
    }
    return time;
}

bool should_run_alone(const device_speed *speed, const diffusion_program *program, int waiting)
{
    instruction_time together = {0};
    for (int i = 0; i < program->instruction_count; i++) {
        const stage *const current = &program->stages[program->instructions[i].stage];
        const instruction_time time = time_among_solves(speed, current);
        if (time.latency > MAX_INSTRUCTION_TIME) {
            return true;
        }
        together.latency += time.latency;
        together.load += time.load;
    }
    return time_alone(speed, program) * waiting < fmax(together.latency, together.load * waiting);
}
