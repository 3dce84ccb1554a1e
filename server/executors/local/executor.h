/* Runs jobs on this machine, in a gpusim-worker for each device, as the scheduler decides. */
#pragma once

#include "server/jobs/executor.h"

executor_constructor local_executor_open;
