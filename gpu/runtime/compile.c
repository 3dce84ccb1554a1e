/*
 * A table has an entry for each of the latest texts. One job at a time makes an entry's module, and others
 * that want it wait; if that job is cancelled, one of them takes over. A text that has failed is not tried
 * again for a while, or each child of a sweep would wait for the compiler's limit of time.
 */
#include "gpu/runtime/compile.h"

#include "protocol/base/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENTRIES = 256 /* more than the running jobs can hold */
};

static const double RETRY_SECONDS = 600;

typedef struct {
    sha256_text key;
    int users;              /* the jobs that hold it; while there are any, it stays in the table */
    double used_at;         /* by clock_seconds, or 0 for an empty entry */
    double seconds_forgone; /* by the jobs that have asked for it */
    bool is_being_made;
    kernel_module *module;
    failure why;     /* it could not be made */
    double retry_at; /* after that */
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry table[ENTRIES];

/* Finds the key's entry, or gives it the one that has gone unused for longest. NULL if all are held. */
static entry *hold_entry(const sha256_text *key, double seconds_saved)
{
    pthread_mutex_lock(&lock);
    entry *held = NULL;
    for (entry *candidate = table; candidate < table + ENTRIES; candidate++) {
        if (strcmp(candidate->key.text, key->text) == 0) {
            held = candidate;
            break;
        }
        if (candidate->users == 0 && (held == NULL || candidate->used_at < held->used_at)) {
            held = candidate;
        }
    }
    kernel_module *evicted = NULL;
    if (held != NULL) {
        if (strcmp(held->key.text, key->text) != 0) {
            evicted = held->module;
            *held = (entry){.key = *key};
        }
        held->users++;
        held->used_at = clock_seconds();
        held->seconds_forgone += seconds_saved;
    }
    pthread_mutex_unlock(&lock);
    if (evicted != NULL) {
        module_unload(evicted);
    }
    return held;
}

typedef enum {
    NEXT_USE,     /* whatever the entry has, which may be nothing */
    NEXT_WAIT,    /* for another job to make the module */
    NEXT_LOAD,    /* it, if the disk has it */
    NEXT_COMPILE, /* it, unless the disk has it */
} next_action;

/* `seen` gets a copy of the entry. The last two actions are the caller's alone, until it calls `publish`. */
static next_action choose_action(entry *held, double seconds_saved, entry *seen)
{
    pthread_mutex_lock(&lock);
    const bool is_eager = compiler_is_eager();
    next_action action =
        is_eager || held->seconds_forgone >= TYPICAL_COMPILE_SECONDS ? NEXT_COMPILE : NEXT_LOAD;
    if (held->module != NULL || clock_seconds() < held->retry_at) {
        action = NEXT_USE;
    } else if (held->is_being_made) {
        action = is_eager || seconds_saved >= TYPICAL_COMPILE_SECONDS ? NEXT_WAIT : NEXT_USE;
    } else {
        held->is_being_made = true;
    }
    *seen = *held;
    pthread_mutex_unlock(&lock);
    return action;
}

static void publish(entry *held, const entry *made)
{
    pthread_mutex_lock(&lock);
    held->is_being_made = false;
    held->module = made->module;
    held->why = made->why;
    const bool is_lasting = made->why.code != FAIL_NONE && made->why.code != FAIL_OUT_OF_MEMORY;
    held->retry_at = is_lasting ? clock_seconds() + RETRY_SECONDS : 0;
    pthread_mutex_unlock(&lock);
}

static bool keep_going(void *run)
{
    return run_keep_going(run);
}

static bool compile_text(job_run *run, const deferred_source *wanted, const sha256_text *key, cubin *code,
                         failure *why)
{
    char *const written = wanted->write_text != NULL ? wanted->write_text(wanted->context) : NULL;
    const kernel_source whole = {written != NULL ? written : wanted->outline.text, wanted->outline.headers};
    const bool is_compiled = compiler_compile(key, &whole, run->stream->owner->architecture,
                                              (cancel_check){keep_going, run}, code, why);
    free(written);
    return is_compiled;
}

static void make_module(job_run *run, const deferred_source *wanted, bool may_compile, entry *made)
{
    failure why = {0};
    cubin code;
    if (compiler_find(&made->key, &code) ||
        (may_compile && compile_text(run, wanted, &made->key, &code, &why))) {
        made->module = module_load(code.bytes, &why);
        free(code.bytes);
    }
    made->why = why.code != FAIL_CANCELLED ? why : (failure){0};
}

static void warn_not_compiled(job_run *run, const failure *why)
{
    run_warn(run, "not_compiled", "the job ran on a slower, general kernel: %s", why->detail);
}

static kernel_module *obtain_module(job_run *run, const deferred_source *wanted, double seconds_saved,
                                    entry *held)
{
    entry seen;
    next_action action = choose_action(held, seconds_saved, &seen);
    while (action == NEXT_WAIT && pause_unless_cancelled((cancel_check){keep_going, run}, &(failure){0})) {
        action = choose_action(held, seconds_saved, &seen);
    }
    if (action == NEXT_LOAD || action == NEXT_COMPILE) {
        make_module(run, wanted, action == NEXT_COMPILE, &seen);
        publish(held, &seen);
    }
    if (seen.why.code != FAIL_NONE) {
        warn_not_compiled(run, &seen.why);
    }
    return seen.module;
}

static void let_go(entry *held)
{
    pthread_mutex_lock(&lock);
    held->users--;
    pthread_mutex_unlock(&lock);
}

static kernel_module *compile(job_run *run, const deferred_source *wanted, double seconds_saved)
{
    const int architecture = run->stream->owner->architecture;
    failure why;
    if (compiler_name(architecture, (cancel_check){keep_going, run}, &why) == NULL) {
        if (compiler_failure_may_pass(why.code)) {
            warn_not_compiled(run, &why);
        }
        return NULL;
    }
    const sha256_text key = compiler_key(&wanted->outline, architecture);
    entry *const held = hold_entry(&key, seconds_saved);
    if (held == NULL) {
        return NULL;
    }
    kernel_module *const module = obtain_module(run, wanted, seconds_saved, held);
    if (module == NULL) {
        let_go(held);
    }
    return module;
}

bool run_compile(job_run *run, const kernel_source *wanted, double seconds_saved, kernel_module **module)
{
    return run_compile_deferred(run, &(deferred_source){.outline = *wanted}, seconds_saved, module);
}

bool run_compile_deferred(job_run *run, const deferred_source *wanted, double seconds_saved,
                          kernel_module **module)
{
    run_begin_host_work(run);
    *module = compile(run, wanted, seconds_saved);
    return run_end_host_work(run);
}

void run_release_module(job_run *run, kernel_module *module)
{
    if (module == NULL) {
        return;
    }
    device_wait(run->stream);
    pthread_mutex_lock(&lock);
    for (entry *candidate = table; candidate < table + ENTRIES; candidate++) {
        candidate->users -= candidate->module == module;
    }
    pthread_mutex_unlock(&lock);
}
