/* The run-time compiler, for tests in this process. It needs no GPU. */
#pragma once

#include "gpu/device/compiler/compiler.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

enum {
    OLDEST_ARCHITECTURE = 75
};

/* With these every text is compiled, however short its job and however slow this machine. */
static inline compiler_settings eager_compiler(void)
{
    return (compiler_settings){
        .program = built("gpusim-worker"), .nvrtc = "auto", .max_seconds = 3600, .is_eager = true};
}

/* Skips the test if NVRTC is not installed. Without this call, jobs run as they do without NVRTC. */
static inline void use_compiler(compiler_settings settings)
{
    compiler_configure(&settings);
    failure why;
    if (compiler_name(OLDEST_ARCHITECTURE, (cancel_check){0}, &why) == NULL) {
        cr_assert(why.code == FAIL_NOT_FOUND, "%s", why.detail);
        skip_without_gpu(why.detail);
    }
}

/* Under the text's own key. */
static inline bool compile_text(const kernel_source *wanted, int architecture, cancel_check check,
                                cubin *made, failure *why)
{
    if (compiler_name(architecture, check, why) == NULL) {
        return false;
    }
    const sha256_text key = compiler_key(wanted, architecture);
    return compiler_compile(&key, wanted, architecture, check, made, why);
}

/* The cubin of a text, which must compile. */
static inline cubin compiled(const kernel_source *wanted, int architecture)
{
    cubin made;
    failure why;
    cr_assert(compile_text(wanted, architecture, (cancel_check){0}, &made, &why), "%s", why.detail);
    kept(made.bytes);
    return made;
}
