/* Machine code that is loaded onto the GPU while the worker runs, and the launching of its kernels. */
#pragma once

#include "gpu/device/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct CUmod_st kernel_module;

/* The latest major release of CUDA that the driver supports, or 0 with no driver. */
int module_driver_release(void);

/* For a thread that has opened a stream of the GPU. Any such thread may then use the module. */
kernel_module *module_load(const void *cubin, failure *why);

/* None of its kernels may be running or queued. */
void module_unload(kernel_module *module);

/* A kernel with the shape of its blocks. */
typedef struct {
    struct CUfunc_st *function;
    int block_threads;
    size_t shared_bytes; /* of dynamic shared memory */

    int registers;       /* of a thread */
    int local_bytes;     /* likewise: for what has spilled, and for its stack */
    int resident_blocks; /* that the stream's processors hold at once */
} module_kernel;

/* Finds an extern "C" kernel. Like a launch, this leaves a failure in the stream. */
bool module_find_kernel(device_stream *stream, kernel_module *module, const char *name, int block_threads,
                        size_t shared_bytes, module_kernel *found);

typedef struct {
    int64_t x;
    int64_t y; /* this and z are at most 65535 */
    int64_t z;
} launch_grid;

/* The kernel has one parameter, such as a struct, which is copied from `argument` at once. */
void module_launch(device_stream *stream, const module_kernel *kernel, launch_grid blocks,
                   const void *argument);

#ifdef __cplusplus
}
#endif
