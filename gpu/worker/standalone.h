/* The commands that run without a daemon's supervision. Each returns the exit status. */
#pragma once

#include "gpu/worker/options.h"

/* `gpusim-worker run` */
int standalone_run(const worker_options *chosen, const char *spec_path, const char *folder);

/* `gpusim-worker task`, which Slurm starts. */
int standalone_task(const char *folder, const char *index);
