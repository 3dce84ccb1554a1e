#include "gpu/device/compiler/compiler.h"

#include "gpu/device/compiler/nvrtc.h"
#include "gpu/device/module.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEWEST_CUDA = 13,
    OLDEST_CUDA = 12
};

static const double USUAL_MAX_SECONDS = 20;
static const double PROBE_SECONDS = 60; /* the library has over 100 MB, which may come from a slow disk */
static const int64_t MAX_CACHE_BYTES = INT64_C(256) << 20;

extern const asset PRELUDE_HEADERS[];

static const kernel_source PROBE = {.text = "extern \"C\" __global__ void probe() {}"};

static compiler_settings chosen;

/* What the probe found. `probing` is held while it is made. */
static pthread_mutex_t probing = PTHREAD_MUTEX_INITIALIZER;
static struct {
    double valid_until; /* by clock_seconds */
    char library[PATH_MAX];
    char name[64];
    failure why; /* there is none */
} found;

void compiler_configure(const compiler_settings *settings)
{
    chosen = *settings;
    chosen.max_seconds = settings->max_seconds > 0 ? settings->max_seconds : USUAL_MAX_SECONDS;
    chosen.retry_seconds = settings->retry_seconds > 0 ? settings->retry_seconds : COMPILER_RETRY_SECONDS;
    memset(&found, 0, sizeof found);
}

bool compiler_is_eager(void)
{
    return chosen.is_eager;
}

static void add_headers(json_t *headers, const asset *table)
{
    for (const asset *file = table; file != NULL && file->name != NULL; file++) {
        json_object_set_new(headers, file->name, json_stringn((const char *)file->bytes, file->length));
    }
}

/* The input of nvrtc.h's child. */
static char *write_request(const kernel_source *wanted, int architecture)
{
    static const char *const IN_PRELUDE[] = {"float.h",  "math.h",   "stdbool.h",
                                             "stddef.h", "stdint.h", "string.h"};
    json_t *const headers = json_object();
    for (size_t i = 0; i < COUNT_OF(IN_PRELUDE); i++) {
        json_object_set_new(headers, IN_PRELUDE[i], json_string(""));
    }
    add_headers(headers, PRELUDE_HEADERS);
    add_headers(headers, wanted->headers);

    json_t *const options =
        json_pack("[o, o, s, s, s]", json_sprintf("--gpu-architecture=sm_%d", architecture),
                  json_sprintf("--pre-include=%s", PRELUDE_HEADERS->name), "--std=c++17", "--fmad=false",
                  "--device-as-default-execution-space");
    json_t *const request = json_pack("{s:o, s:o, s:s, s:o}", "library", json_string_nocheck(found.library),
                                      "options", options, "text", wanted->text, "headers", headers);
    char *const text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    return text != NULL ? text : must_copy("");
}

/* A failure is FAIL_NOT_FOUND without the library. */
static bool run_nvrtc(const kernel_source *wanted, int architecture, double max_seconds, cancel_check check,
                      process_result *result, failure *why)
{
    const char *const arguments[] = {chosen.program, "compile", NULL};
    char *const input = write_request(wanted, architecture);
    const bool has_run = process_run(&(process_request){arguments, input, max_seconds, check}, result, why);
    free(input);
    if (!has_run) {
        const failure cause = *why;
        return fail(why, cause.code, NULL, "NVRTC failed: %s", cause.detail);
    }
    if (result->status == NVRTC_COMPILED && strlen(result->output) + 1 < result->length) {
        return true;
    }
    fail(why, result->status == NVRTC_NOT_FOUND ? FAIL_NOT_FOUND : FAIL_INVALID, NULL, "%s", result->output);
    text_make_one_line(why->detail);
    free(result->output);
    return false;
}

/* Tries the library that `found` names. */
static bool probe_library(int architecture, cancel_check check, failure *why)
{
    process_result result;
    if (!run_nvrtc(&PROBE, architecture, PROBE_SECONDS, check, &result, why)) {
        return false;
    }
    snprintf(found.name, sizeof found.name, "%s", result.output);
    free(result.output);
    return true;
}

/* Where the loader looks, which includes a bundle's lib folder, and then in the usual places of a toolkit. */
static bool probe_release(int major, int architecture, cancel_check check, failure *why)
{
    const char *const toolkit = getenv("CUDA_PATH");
    char *const folders[] = {must_copy(""), toolkit != NULL ? must_format("%s/lib64/", toolkit) : NULL,
                             must_copy("/usr/local/cuda/lib64/"),
                             must_format("/usr/local/cuda-%d/lib64/", major)};
    bool works = false;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (folders[i] != NULL && !works && why->code != FAIL_CANCELLED) {
            snprintf(found.library, sizeof found.library, "%slibnvrtc.so.%d", folders[i], major);
            failure flaw = {0};
            works = probe_library(architecture, check, &flaw);
            *why = works || flaw.code == FAIL_NOT_FOUND ? *why : flaw;
        }
        free(folders[i]);
    }
    return works;
}

static bool probe(int architecture, cancel_check check, failure *why)
{
    if (chosen.nvrtc == NULL || strcmp(chosen.nvrtc, "off") == 0) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "the setting nvrtc is off");
    }
    if (strcmp(chosen.nvrtc, "auto") != 0) {
        snprintf(found.library, sizeof found.library, "%s", chosen.nvrtc);
        return probe_library(architecture, check, why);
    }

    /* A driver cannot load the cubins of a later major release than its own. */
    const int driver = module_driver_release();
    const int newest = driver >= OLDEST_CUDA && driver < NEWEST_CUDA ? driver : NEWEST_CUDA;
    fail(why, FAIL_NOT_FOUND, NULL,
         "libnvrtc.so.%d was not found; install NVRTC, or give its path in the setting nvrtc", newest);
    for (int major = newest; major >= OLDEST_CUDA; major--) {
        if (probe_release(major, architecture, check, why)) {
            return true;
        }
    }
    return false;
}

/* A child that could not start, was killed or timed out says nothing about the next. */
static double seconds_until_retry(failure_code code)
{
    if (code == FAIL_CANCELLED) {
        return 0;
    }
    return compiler_failure_may_pass(code) ? chosen.retry_seconds : INFINITY;
}

const char *compiler_name(int architecture, cancel_check check, failure *why)
{
    while (pthread_mutex_trylock(&probing) != 0) {
        if (!pause_unless_cancelled(check, why)) {
            return NULL;
        }
    }
    if (clock_seconds() >= found.valid_until) {
        const bool works = probe(architecture, check, &found.why);
        found.valid_until = works ? INFINITY : clock_seconds() + seconds_until_retry(found.why.code);
    }
    const char *const name = found.name[0] != '\0' ? found.name : NULL;
    if (name == NULL) {
        *why = found.why;
    }
    pthread_mutex_unlock(&probing);
    return name;
}

sha256_text compiler_key(const kernel_source *wanted, int architecture)
{
    char *const request = write_request(wanted, architecture);
    gnutls_hash_hd_t hash = sha256_begin();
    gnutls_hash(hash, found.name, strlen(found.name));
    gnutls_hash(hash, request, strlen(request));
    free(request);
    return sha256_end(hash);
}

bool compiler_find(const sha256_text *key, cubin *cached)
{
    return chosen.cache != NULL && cubin_cache_find(chosen.cache, key, cached);
}

bool compiler_compile(const sha256_text *key, const kernel_source *wanted, int architecture,
                      cancel_check check, cubin *made, failure *why)
{
    process_result result;
    if (!run_nvrtc(wanted, architecture, chosen.max_seconds, check, &result, why)) {
        return false;
    }
    const size_t name_bytes = strlen(result.output) + 1;
    *made = (cubin){result.output, result.length - name_bytes};
    memmove(made->bytes, result.output + name_bytes, made->length);
    if (chosen.cache != NULL) {
        cubin_cache_add(chosen.cache, key, made, MAX_CACHE_BYTES);
    }
    return true;
}
