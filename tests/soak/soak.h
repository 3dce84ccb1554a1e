/* The parts of the soak test. Each prints what it saw, or ends the process at the first fault. */
#pragma once

#include "tests/support/daemon.h"

typedef enum {
    SOAK_PASSED,
    SOAK_FAILED,
    SOAK_SKIPPED = 77
} soak_result;

soak_result soak_kills(void);
soak_result soak_leaks(void);
soak_result soak_disk(void);
soak_result soak_fairness(void);
