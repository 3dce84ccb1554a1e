/* The run-time compiler: finding NVRTC, its child process, its caches, and what a job gets from it. */
#include "tests/support/compiler.h"

#include "gpu/runtime/compile.h"
#include "tests/support/engine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const cancel_check NEVER = {0};

/* The product rounds to 1, so this gives 0; as a fused multiply-add it would give -2^-26. */
static const char HEADER[] = "#include <stdint.h>\n"
                             "inline float rounded(float a, float b) { return a * b - UINT32_C(1); }\n";
static const asset HEADERS[] = {{"gpu/test.cuh", (const unsigned char *)HEADER, sizeof HEADER - 1}, {0}};
static const kernel_source SOURCE = {
    "#include \"gpu/test.cuh\"\n"
    "extern \"C\" __global__ void multiply(float *values) { values[0] = rounded(values[0], values[1]); }\n",
    HEADERS};

/* A stand-in for the child. It answers the probe, and does this for any other text. */
static compiler_settings child_that(const char *command)
{
    const char *const script = text_of("#!/bin/sh\n"
                                       "if grep -q 'void probe'; then printf 'NVRTC 1.2\\0code'; exit; fi\n"
                                       "%s\n",
                                       command);
    compiler_settings settings = eager_compiler();
    settings.program = write_scratch("child", blob_of(script));
    cr_assert(chmod(settings.program, 0700) == 0);
    return settings;
}

static failure failure_of(const kernel_source *wanted, cancel_check check)
{
    cubin made;
    failure why = {0};
    cr_assert(!compile_text(wanted, 90, check, &made, &why));
    cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a child is left");
    return why;
}

Test(compiler, a_text_and_its_headers_become_a_cubin_that_the_disk_keeps)
{
    compiler_settings settings = eager_compiler();
    settings.cache = scratch_path("new/kernels");
    use_compiler(settings);
    const sha256_text key = compiler_key(&SOURCE, 90);
    cubin cached;
    cr_assert(!compiler_find(&key, &cached));

    const cubin made = compiled(&SOURCE, 90);
    cr_assert(memcmp(made.bytes, "\177ELF", 4) == 0);
    cr_assert(compiler_find(&key, &cached));
    cr_assert(cached.length == made.length && memcmp(kept(cached.bytes), made.bytes, made.length) == 0);

    const failure why = failure_of(&(kernel_source){.text = "int broken = missing;"}, NEVER);
    assert_count(why.code, FAIL_INVALID);
    assert_contains(why.detail, "missing");
}

Test(compiler, the_key_depends_on_the_text_the_headers_the_card_and_the_version)
{
    const asset shorter[] = {{HEADERS->name, HEADERS->bytes, HEADERS->length - 1}, {0}};
    use_compiler(child_that("exit 1"));
    sha256_text keys[5] = {compiler_key(&SOURCE, 90), compiler_key(&SOURCE, 80),
                           compiler_key(&(kernel_source){"", HEADERS}, 90),
                           compiler_key(&(kernel_source){SOURCE.text, shorter}, 90)};
    assert_text(compiler_key(&SOURCE, 90).text, keys[0].text);

    const compiler_settings upgraded = child_that("");
    write_scratch("child", blob_of("#!/bin/sh\nprintf 'NVRTC 1.3\\0code'"));
    use_compiler(upgraded);
    keys[4] = compiler_key(&SOURCE, 90);
    for (int other = 1; other < 5; other++) {
        cr_assert_str_neq(keys[other].text, keys[0].text);
    }
}

Test(compiler, without_the_library_or_when_turned_off_it_says_why)
{
    compiler_settings settings = eager_compiler();
    settings.nvrtc = "off";
    compiler_configure(&settings);
    assert_contains(failure_of(&SOURCE, NEVER).detail, "nvrtc is off");

    settings.nvrtc = scratch_path("libnvrtc.so.13");
    compiler_configure(&settings);
    assert_contains(failure_of(&SOURCE, NEVER).detail, settings.nvrtc);

    settings.program = scratch_path("no-worker");
    compiler_configure(&settings);
    assert_contains(failure_of(&SOURCE, NEVER).detail, "cannot run");
}

static bool has_not_begun(void *marker)
{
    return !exists(marker);
}

Test(compiler, a_child_is_ended_by_the_limit_of_time_or_by_a_cancel_and_may_crash)
{
    char *const marker = scratch_path("begun");
    compiler_settings settings = child_that(text_of("touch %s; exec sleep 1000", marker));
    use_compiler(settings);
    assert_count(failure_of(&SOURCE, (cancel_check){has_not_begun, marker}).code, FAIL_CANCELLED);

    settings.max_seconds = 0.01;
    use_compiler(settings);
    assert_count(failure_of(&SOURCE, NEVER).code, FAIL_TIMEOUT);

    use_compiler(child_that("kill -KILL $$"));
    assert_contains(failure_of(&SOURCE, NEVER).detail, "SIGKILL");
}

static sha256_text key_number(int number)
{
    return sha256_of(&number, sizeof number);
}

static char *file_of(int number)
{
    return scratch_path(text_of("%s.cubin", key_number(number).text));
}

static void add_to_cache(int number, int64_t max_bytes)
{
    const sha256_text key = key_number(number);
    cubin_cache_add(scratch_path(""), &key, &(cubin){kept(calloc(1000, 1)), 1000}, max_bytes);
}

static bool is_cached(int number)
{
    const sha256_text key = key_number(number);
    cubin found;
    return cubin_cache_find(scratch_path(""), &key, &found) && kept(found.bytes) != NULL;
}

Test(compiler, a_cached_file_that_is_cut_changed_or_renamed_is_not_used)
{
    for (int number = 0; number < 4; number++) {
        add_to_cache(number, INT64_MAX);
        cr_assert(is_cached(number));
    }
    cr_assert(truncate(file_of(0), 500) == 0 && truncate(file_of(1), 0) == 0);
    const int file = open(file_of(2), O_WRONLY | O_CLOEXEC);
    cr_assert(pwrite(file, "x", 1, 700) == 1 && close(file) == 0);
    cr_assert(rename(file_of(3), file_of(4)) == 0);
    for (int number = 0; number <= 4; number++) {
        cr_assert(!is_cached(number), "%d", number);
    }
    add_to_cache(0, INT64_MAX);
    cr_assert(is_cached(0));
}

Test(compiler, a_full_cache_drops_what_was_used_longest_ago_and_no_other_file)
{
    const char *const other = write_scratch("mine.cubin", blob_of("not the cache's"));
    for (int number = 0; number < 3; number++) {
        add_to_cache(number, INT64_MAX);
        const struct timespec long_ago[2] = {{.tv_sec = 1000 + number}, {.tv_sec = 1000 + number}};
        cr_assert(utimensat(AT_FDCWD, file_of(number), long_ago, 0) == 0);
    }
    cr_assert(is_cached(0));
    add_to_cache(3, 3500);
    cr_assert(exists(file_of(0)) && !exists(file_of(1)) && exists(file_of(2)) && exists(file_of(3)));
    add_to_cache(4, 0);
    cr_assert(!exists(file_of(3)) && exists(other));
}

/* A kind that asks for SOURCE's module, and runs its kernel if it gets one. */

static double seconds_saved = 1;

static bool create(void *state, job_run *run)
{
    run->work_unit = "steps";
    return run_compile(run, &SOURCE, seconds_saved, state);
}

static json_t *finish(void *state, job_run *run)
{
    kernel_module *const module = *(kernel_module **)state;
    float values[] = {1 + 0x1p-13F, 1 - 0x1p-13F};
    module_kernel kernel;
    if (module != NULL && module_find_kernel(run->stream, module, "multiply", 1, 0, &kernel)) {
        void *const on_device = device_copy_of(run->stream, values, sizeof values);
        module_launch(run->stream, &kernel, (launch_grid){1, 1, 1}, (const void *)&on_device);
        device_read(run->stream, values, on_device, sizeof values);
        device_release(run->stream, on_device);
    }
    return json_pack("{s:b, s:b}", "is_compiled", module != NULL, "is_zero", values[0] == 0);
}

static void destroy(void *state, job_run *run)
{
    run_release_module(run, *(kernel_module **)state);
}

static const simulation *find_compiling_kind(const job_kind *kind)
{
    (void)kind;
    static const simulation COMPILING = {
        .state_size = sizeof(kernel_module *), .create = create, .finish = finish, .destroy = destroy};
    return &COMPILING;
}

static json_t *run_compiling_job(void)
{
    return engine_attempt("{'kind':'pi','samples':1,'seed':1}",
                          &(attempt){.max_steps = 1, .find_simulation = find_compiling_kind});
}

Test(compiler, short_jobs_compile_once_they_add_up_and_a_failure_is_a_warning_that_is_remembered)
{
    const char *const calls = scratch_path("calls");
    compiler_settings settings = child_that(text_of("echo >> %s; echo it broke; exit 1", calls));
    settings.is_eager = false;
    use_compiler(settings);
    engine_open(BACKEND_CPU);
    seconds_saved = 0.1;
    for (int job = 0; job < 2; job++) {
        assert_json(at(run_compiling_job(), "warnings"), "[]");
    }
    cr_assert(!exists(calls));
    for (int job = 0; job < 2; job++) {
        const json_t *const outcome = run_compiling_job();
        assert_text(string_at(outcome, "state"), "done");
        assert_text(string_at(outcome, "warnings.0.code"), "not_compiled");
        assert_contains(string_at(outcome, "warnings.0.detail"), "it broke");
    }
    assert_count(read_whole(calls).length, 1);
}

Test(compiler, a_search_whose_child_is_killed_is_a_warning_and_is_made_again)
{
    compiler_settings settings = child_that("");
    settings.retry_seconds = 1e-9;
    write_scratch("child", blob_of("#!/bin/sh\nkill -KILL $$"));
    compiler_configure(&settings);
    engine_open(BACKEND_CPU);
    assert_contains(string_at(run_compiling_job(), "warnings.0.detail"), "SIGKILL");
    child_that("");
    assert_text(compiler_name(90, NEVER, &(failure){0}), "NVRTC 1.2");
}

Test(compiler, a_job_that_times_out_while_it_compiles_leaves_the_text_to_the_next)
{
    const char *const mended = scratch_path("mended");
    use_compiler(child_that(text_of("test -e %s || exec sleep 1000; echo tried again; exit 1", mended)));
    engine_open(BACKEND_CPU);
    const json_t *const stopped =
        engine_attempt("{'kind':'pi','samples':1,'seed':1,'timeout':0.05}",
                       &(attempt){.max_steps = 1, .find_simulation = find_compiling_kind});
    assert_text(string_at(stopped, "error.code"), "timeout");
    write_scratch("mended", blob_of(""));
    assert_contains(string_at(run_compiling_job(), "warnings.0.detail"), "tried again");
}

Test(compiler, a_kernel_runs_without_contraction_and_stays_loaded_on_gpu)
{
    engine_open(BACKEND_CUDA);
    compiler_settings settings = eager_compiler();
    use_compiler(settings);
    assert_json(at(run_compiling_job(), "result"), "{'is_compiled':true,'is_zero':true}");

    /* This job is too short to compile for, and there is no cache on disk. */
    settings.is_eager = false;
    seconds_saved = -1;
    use_compiler(settings);
    assert_json(at(run_compiling_job(), "result"), "{'is_compiled':true,'is_zero':true}");
}
