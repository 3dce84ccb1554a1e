/*
 * The runtime of CUDA before 12.8 cannot load a cubin, so this calls the driver, whose streams and context
 * are the runtime's too. The driver is opened by name, as the worker must also start without one.
 */
#include "gpu/device/module.h"

#include "gpu/device/library.h"
#include "protocol/base/memory.h"

#include <pthread.h>

/* From cuda.h. */
enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
};

typedef struct CUfunc_st *cuda_function;

static struct {
    failure why; /* it could not be opened */
    int (*version)(int *version);
    int (*explain)(int status, const char **text);
    int (*load)(kernel_module **module, const void *image);
    int (*unload)(kernel_module *module);
    int (*find)(cuda_function *function, kernel_module *module, const char *name);
    int (*get_attribute)(int *value, int attribute, cuda_function function);
    int (*set_attribute)(cuda_function function, int attribute, int value);
    int (*occupancy)(int *blocks, cuda_function function, int block_threads, size_t shared_bytes);
    int (*launch)(cuda_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, struct CUstream_st *stream,
                  const void **parameters, void **extra);
} driver;

static void open_driver(void)
{
    const library_function functions[] = {
        {"cuDriverGetVersion", (void **)&driver.version},
        {"cuGetErrorString", (void **)&driver.explain},
        {"cuModuleLoadData", (void **)&driver.load},
        {"cuModuleUnload", (void **)&driver.unload},
        {"cuModuleGetFunction", (void **)&driver.find},
        {"cuFuncGetAttribute", (void **)&driver.get_attribute},
        {"cuFuncSetAttribute", (void **)&driver.set_attribute},
        {"cuOccupancyMaxActiveBlocksPerMultiprocessor", (void **)&driver.occupancy},
        {"cuLaunchKernel", (void **)&driver.launch},
    };
    library_load("libcuda.so.1", functions, COUNT_OF(functions), &driver.why);
}

static bool has_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return driver.why.code == FAIL_NONE;
}

static bool succeeded(int status, failure *why)
{
    if (status == CUDA_SUCCESS) {
        return true;
    }
    const char *text = NULL;
    driver.explain(status, &text);
    return fail(why, status == CUDA_ERROR_OUT_OF_MEMORY ? FAIL_OUT_OF_MEMORY : FAIL_DEVICE_FAULT, NULL,
                "CUDA: %s", text != NULL ? text : "unknown error");
}

/* A stream keeps its first fault. */
static bool check(device_stream *stream, int status)
{
    failure later;
    return succeeded(status, stream->fault.code == FAIL_NONE ? &stream->fault : &later);
}

int module_driver_release(void)
{
    int version = 0; /* 1000 * major + 10 * minor */
    if (has_driver()) {
        driver.version(&version);
    }
    return version / 1000;
}

kernel_module *module_load(const void *cubin, failure *why)
{
    if (!has_driver()) {
        *why = driver.why;
        return NULL;
    }
    kernel_module *module = NULL;
    return succeeded(driver.load(&module, cubin), why) ? module : NULL;
}

void module_unload(kernel_module *module)
{
    driver.unload(module);
}

/* Other jobs may be using the function, or raising its limit too, so the limit is never lowered. */
static void allow_shared_bytes(device_stream *stream, cuda_function function, size_t shared_bytes)
{
    static pthread_mutex_t raising = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&raising);
    int allowed = 0;
    check(stream, driver.get_attribute(&allowed, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function));
    if (shared_bytes > (size_t)allowed) {
        check(stream, driver.set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                           (int)shared_bytes));
    }
    pthread_mutex_unlock(&raising);
}

bool module_find_kernel(device_stream *stream, kernel_module *module, const char *name, int block_threads,
                        size_t shared_bytes, module_kernel *found)
{
    *found = (module_kernel){.block_threads = block_threads, .shared_bytes = shared_bytes};
    if (!check(stream, driver.find(&found->function, module, name))) {
        return false;
    }
    cuda_function function = found->function;
    allow_shared_bytes(stream, function, shared_bytes);
    check(stream, driver.get_attribute(&found->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    check(stream, driver.get_attribute(&found->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function));
    check(stream, driver.occupancy(&found->resident_blocks, function, block_threads, shared_bytes));
    found->resident_blocks *= stream->processors;
    return stream->fault.code == FAIL_NONE;
}

void module_launch(device_stream *stream, const module_kernel *kernel, launch_grid blocks,
                   const void *argument)
{
    check(stream, driver.launch(kernel->function, (unsigned)blocks.x, (unsigned)blocks.y, (unsigned)blocks.z,
                                (unsigned)kernel->block_threads, 1, 1, (unsigned)kernel->shared_bytes,
                                stream->cuda, &argument, NULL));
}
