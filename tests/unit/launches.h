/* Assertions on which GPU kernels ran, by the names that their launchers give to trace_launch. */
#pragma once

#include "tests/support/engine.h"

/* Starts a new record of launches. */
void record_launches(void);

bool was_launched(const char *kernel);

/* The shared memory that a block may have on the GPU, which some choices of kernel depend on. */
int gpu_shared_kib(void);

/* It holds on the CPU, so that a DEVICE_TEST can use it. */
#define assert_launched(kernel) cr_assert(!engine_is_gpu() || was_launched(kernel), "%s never ran", kernel)

#define assert_not_launched(kernel) cr_assert(!was_launched(kernel), "%s ran", kernel)
