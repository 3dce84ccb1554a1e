/* A kind's access to its outputs and scratch files, as simulation.h declares it. */
#include "gpu/runtime/outputs.h"
#include "gpu/runtime/simulation.h"

#include <assert.h>

static int scratch_file(int index)
{
    assert(index >= 0 && index < MAX_SCRATCH_FILES);
    return MAX_OUTPUTS + index;
}

FILE *run_output(job_run *run, int output)
{
    return outputs_open(run->files, output, &run->why);
}

FILE *run_scratch(job_run *run, int index)
{
    return outputs_open(run->files, scratch_file(index), &run->why);
}

bool run_read_scratch(job_run *run, int index, int64_t offset, void *bytes, size_t count)
{
    run_begin_host_work(run);
    const bool is_read = outputs_read(run->files, scratch_file(index), offset, bytes, count, &run->why);
    return run_end_host_work(run) && is_read;
}
