/* The parts of the soak test. Each prints what it saw, or ends the process at the first fault. */
#pragma once

#include "tests/support/daemon.h"

typedef enum {
    SOAK_PASSED,
    SOAK_FAILED,
    SOAK_SKIPPED = 77
} soak_verdict;

soak_verdict soak_kills(void);
soak_verdict soak_leaks(void);
soak_verdict soak_disk(void);
soak_verdict soak_fairness(void);
