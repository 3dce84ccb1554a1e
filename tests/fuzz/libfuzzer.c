/* libFuzzer's way in, to the target that the environment's FUZZ_TARGET names. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static fuzz_function *chosen_target(void)
{
    const char *const name = getenv("FUZZ_TARGET");
    for (const fuzz_target *target = FUZZ_TARGETS; name != NULL && target->name != NULL; target++) {
        if (strcmp(target->name, name) == 0) {
            return target->run;
        }
    }
    fputs("FUZZ_TARGET must name a target of tests/fuzz/fuzz.c\n", stderr);
    _Exit(EXIT_FAILURE); /* libFuzzer would take exit() for a finding */
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static fuzz_function *run;
    if (run == NULL) {
        run = chosen_target();
    }
    run((const char *)bytes, length);
    return 0;
}
