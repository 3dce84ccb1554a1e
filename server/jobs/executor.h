/* Where jobs run. */
#pragma once

#include "server/executors/local/fleet.h"

typedef struct fleet executor;

#define executor_is_healthy fleet_is_healthy
#define executor_describe_devices fleet_describe
#define executor_missing_gpu fleet_missing_gpu
