#pragma once

#include "gpu/kinds/population/trajectories.h"

/* Writes trajectories.npy, once all the snapshots have been taken. */
bool trajectory_file_write(const trajectories *records, job_run *run);
