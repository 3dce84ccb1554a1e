#include "tests/support/skipping.h"

#include "tests/support/basics.h"

#include <stdlib.h>
#include <string.h>

static void fail_if_set(const char *variable, const char *reason)
{
    const char *const value = getenv(variable);
    if (value != NULL && strcmp(value, "") != 0 && strcmp(value, "0") != 0) {
        give_up("%s is set, but %s", variable, reason);
    }
}

void fail_if_gpu_required(const char *reason)
{
    fail_if_set("GPUSIM_REQUIRE_GPU", reason);
}

void fail_if_tools_required(const char *reason)
{
    fail_if_set("GPUSIM_REQUIRE_TOOLS", reason);
}
