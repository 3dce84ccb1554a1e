/* NVRTC's header may be missing where this is built, so the little that is used is declared here. */
#include "gpu/device/compiler/nvrtc.h"

#include "gpu/device/library.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    NVRTC_SUCCESS = 0,
    NICENESS = 5,
    FIRST_WITH_OWN_CACHE = 1209 /* 100 * major + minor */
};

typedef struct nvrtc_program *nvrtc_program;

typedef struct {
    int major;
    int minor;
    int (*version)(int *major, int *minor);
    const char *(*explain)(int status);
    int (*create)(nvrtc_program *program, const char *text, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(nvrtc_program program, int option_count, const char *const *options);
    int (*log_size)(nvrtc_program program, size_t *bytes);
    int (*log)(nvrtc_program program, char *text);
    int (*cubin_size)(nvrtc_program program, size_t *bytes);
    int (*cubin)(nvrtc_program program, char *bytes);
} nvrtc;

/* It dies with the worker, and gives way to the worker's jobs for the cores and for memory. */
static void become_expendable(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    file_write("/proc/self/oom_score_adj", "1000", &(failure){0});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* which map terabytes */
    const rlim_t max_bytes = (rlim_t)2 << 30;
    setrlimit(RLIMIT_DATA, &(struct rlimit){max_bytes, max_bytes});
#endif
}

/* NVRTC opens this second library by its bare name, and would miss it in a folder that is not searched. */
static void load_builtins(const nvrtc *self)
{
    Dl_info place;
    if (dladdr(*(void *const *)&self->version, &place) != 0 && strchr(place.dli_fname, '/') != NULL) {
        const int folder_length = (int)(strrchr(place.dli_fname, '/') - place.dli_fname);
        char *const path = must_format("%.*s/libnvrtc-builtins.so.%d.%d", folder_length, place.dli_fname,
                                       self->major, self->minor);
        dlopen(path, RTLD_LAZY);
        free(path);
    }
}

static bool load(nvrtc *self, const char *file, failure *why)
{
    const library_function functions[] = {
        {"nvrtcVersion", (void **)&self->version},
        {"nvrtcGetErrorString", (void **)&self->explain},
        {"nvrtcCreateProgram", (void **)&self->create},
        {"nvrtcCompileProgram", (void **)&self->compile},
        {"nvrtcGetProgramLogSize", (void **)&self->log_size},
        {"nvrtcGetProgramLog", (void **)&self->log},
        {"nvrtcGetCUBINSize", (void **)&self->cubin_size},
        {"nvrtcGetCUBIN", (void **)&self->cubin},
    };
    if (!library_load(file, functions, COUNT_OF(functions), why)) {
        return false;
    }
    self->version(&self->major, &self->minor);
    load_builtins(self);
    return true;
}

static int create_program(const nvrtc *self, const json_t *request, nvrtc_program *program)
{
    json_t *const headers = json_object_get(request, "headers");
    const char **const names = must_allocate((json_object_size(headers) + 1) * sizeof *names);
    const char **const texts = must_allocate((json_object_size(headers) + 1) * sizeof *texts);
    int count = 0;
    const char *name = NULL;
    json_t *text = NULL;
    json_object_foreach (headers, name, text) {
        names[count] = name;
        texts[count++] = json_string_value(text);
    }
    const int status =
        self->create(program, json_string_at(request, "text"), "kernel.cu", count, texts, names);
    free((void *)names);
    free((void *)texts);
    return status;
}

static int compile_program(const nvrtc *self, const json_t *request, nvrtc_program program)
{
    const json_t *const given = json_object_get(request, "options");
    const char **const options = must_allocate((json_array_size(given) + 1) * sizeof *options);
    size_t count = 0;
    for (; count < json_array_size(given); count++) {
        options[count] = json_string_value(json_array_get(given, count));
    }

    /* For its own cache NVRTC would start the driver, which takes longer than most texts do. */
    if (100 * self->major + self->minor >= FIRST_WITH_OWN_CACHE) {
        options[count++] = "--no-cache";
    }
    const int status = self->compile(program, (int)count, options);
    free((void *)options);
    return status;
}

/* The log, or the cubin. */
static void print_part(nvrtc_program program, int (*measure)(nvrtc_program, size_t *),
                       int (*copy)(nvrtc_program, char *))
{
    size_t length = 0;
    measure(program, &length);
    char *const bytes = must_allocate(length + 1);
    copy(program, bytes);
    fwrite(bytes, 1, length, stdout);
    free(bytes);
}

static nvrtc_status answer(const json_t *request)
{
    nvrtc compiler;
    failure why;
    if (!load(&compiler, json_string_at(request, "library"), &why)) {
        fputs(why.detail, stdout);
        return NVRTC_NOT_FOUND;
    }
    printf("NVRTC %d.%d", compiler.major, compiler.minor);
    nvrtc_program program = NULL;
    int status = create_program(&compiler, request, &program);
    if (status == NVRTC_SUCCESS) {
        status = compile_program(&compiler, request, program);
    }
    if (status != NVRTC_SUCCESS) {
        printf(" gave %s: ", compiler.explain(status));
        print_part(program, compiler.log_size, compiler.log);
        return NVRTC_REFUSED;
    }
    putchar('\0');
    print_part(program, compiler.cubin_size, compiler.cubin);
    return NVRTC_COMPILED;
}

void nvrtc_serve(void)
{
    become_expendable();
    const json_t *const request = json_loadf(stdin, 0, NULL);
    const bool is_whole =
        json_string_at(request, "library") != NULL && json_string_at(request, "text") != NULL;
    const nvrtc_status status = is_whole ? answer(request) : NVRTC_REFUSED;
    _Exit((int)(fflush(stdout) == 0 ? status : NVRTC_REFUSED));
}
