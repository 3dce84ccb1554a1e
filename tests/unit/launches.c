#include "tests/unit/launches.h"

#include "gpu/device/launch_trace.h"
#include "protocol/base/portable.h"

#ifdef GPUSIM_CUDA
#include <cuda_runtime_api.h>
#endif

static json_t *launched; /* a set of names */

static void add_launch(const char *kernel)
{
    json_object_set_new(launched, kernel, json_true());
}

void record_launches(void)
{
    launched = kept_json(json_object());
    set_launch_observer(add_launch);
}

bool was_launched(const char *kernel)
{
    cr_assert_not_null(launched, "the test must call record_launches");
    return json_object_get(launched, kernel) != NULL;
}

int gpu_shared_kib(void)
{
    int bytes = 0;
#ifdef GPUSIM_CUDA
    cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
#endif
    const char *const limit = getenv("GPUSIM_MAX_SHARED_KIB");
    return limit != NULL ? (int)lesser(strtol(limit, NULL, 10), bytes >> 10) : bytes >> 10;
}
