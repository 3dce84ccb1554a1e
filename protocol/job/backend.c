#include "protocol/job/backend.h"

#include <stddef.h>

const char *const BACKEND_NAMES[] = {
    [BACKEND_CUDA] = "cuda", [BACKEND_CPU] = "cpu", [BACKEND_AUTO] = "auto", NULL};
