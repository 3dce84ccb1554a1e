/* How a back end runs the programs of `evolve`, in one precision. Work is queued on the run's stream. */
#pragma once

#include "gpu/kinds/evolve/model/model.h"

#ifdef __cplusplus
extern "C" {
#endif

struct job_run;

typedef struct {
    /* Makes what the others take as `self`; it may compile. The model outlives it. NULL if the job failed. */
    void *(*open)(struct job_run *run, const evolve_model *model);
    void (*close)(void *self);

    /* Runs one of the model's programs on each cell of the task's shape. */
    void (*run)(void *self, const evolve_program *program, const evolve_task *task);

    /* How many steps `advance` takes in a whole pass over memory. With 0, or without this, it is not used. */
    int (*steps_per_pass)(const void *self);

    /*
     * Takes up to `count` steps from the task's `step`, with the same bits as its stages give one by one, and
     * adds them to it. Those that it leaves, fewer than a pass, go to `run`. The fields end in COPY_NOW, for
     * which it may swap the task's arrays; the other copies, the `value` fields and the values of walls that
     * name the time may be left holding anything.
     *
     * Lasting checks are needed only on the last step. A failed check may be put down to any step of its
     * pass.
     */
    void (*advance)(void *self, evolve_task *task, uint64_t count);
} evolve_backend;

extern const evolve_backend EVOLVE_ON_CPU_fp32;
extern const evolve_backend EVOLVE_ON_CPU_fp64;
extern const evolve_backend EVOLVE_ON_CUDA_fp32;
extern const evolve_backend EVOLVE_ON_CUDA_fp64;

#ifdef __cplusplus
}
#endif
