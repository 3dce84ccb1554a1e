/*
 * The run-time compiler, which turns CUDA text into a cubin. It needs no GPU, and any thread may call it.
 * A kind uses it through gpu/runtime/compile.h.
 *
 * NVRTC runs in a child process, one for each text. It can therefore be killed when it is out of time or its
 * job is cancelled, and neither its crashes nor its memory reach the worker, which all users' jobs share.
 */
#pragma once

#include "gpu/device/compiler/cubin_cache.h"
#include "gpu/device/compiler/process.h"
#include "protocol/base/asset.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    COMPILER_RETRY_SECONDS = 120
};

/* The strings must last as long as the process. */
typedef struct {
    const char *program;  /* the path of gpusim-worker, which is the child */
    const char *nvrtc;    /* "auto", "off", or the path of the library */
    const char *cache;    /* a folder for cubins, or NULL */
    double max_seconds;   /* for one text; 0 for the usual limit */
    double retry_seconds; /* after NVRTC could not be run; 0 for COMPILER_RETRY_SECONDS */
    bool is_eager;        /* it compiles even for a job that is too short to gain by that */
} compiler_settings;

/* Call it while nothing is compiling. Until then the compiler is off. */
void compiler_configure(const compiler_settings *settings);

bool compiler_is_eager(void);

/*
 * NVRTC's name and version, if it is there and can compile for this architecture, such as 90 for sm_90. Else
 * NULL, and `why` says what is wrong. The first call finds that out, with a small text.
 */
const char *compiler_name(int architecture, cancel_check check, failure *why);

/* Whether such a failure of compiler_name is the machine's of the moment, so that a later call tries again.
 */
static inline bool compiler_failure_may_pass(failure_code code)
{
    return code == FAIL_UNAVAILABLE || code == FAIL_TIMEOUT;
}

typedef struct {
    const char *text;     /* which must have none of a user's characters, since all users share a context */
    const asset *headers; /* those that it may include; see gpu/kernel_headers.cmake */
} kernel_source;

/* Differs wherever the cubin might. Only after compiler_name has succeeded. */
sha256_text compiler_key(const kernel_source *wanted, int architecture);

/* From the cache on disk alone. The caller frees the bytes. */
bool compiler_find(const sha256_text *key, cubin *cached);

/*
 * Compiles with contraction off, and adds the cubin to that cache under `key`. The caller frees the bytes. A
 * failure is FAIL_INVALID for an error in the text, or one of compiler_name's or process_run's.
 */
bool compiler_compile(const sha256_text *key, const kernel_source *wanted, int architecture,
                      cancel_check check, cubin *made, failure *why);

#ifdef __cplusplus
}
#endif
