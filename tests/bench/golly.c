#include "tests/bench/golly.h"

#include "protocol/base/clock.h"
#include "tests/support/daemon.h"

#include <math.h>

double run_golly(const char *start, int generations, const char *end)
{
    const double began = clock_seconds();
    const char *const count = text_of("%d", generations);
    const ending ended = process_finish(
        process_start("bgolly", WORDS("-a", "QuickLife", "-q", "-q", "-m", count, "-o", end, start), NULL));
    if (ended.status == EXIT_NOT_FOUND) {
        return NAN;
    }
    if (ended.status != 0) {
        give_up("bgolly failed:\n%s%s", ended.out, ended.err);
    }
    return clock_seconds() - began;
}
