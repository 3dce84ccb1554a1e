/* The input and output are files in memory. Unlike pipes they never fill, so neither side waits for the
 * other. */
#include "gpu/device/compiler/process.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timespec POLL_INTERVAL = {.tv_nsec = 2000000};

bool pause_unless_cancelled(cancel_check check, failure *why)
{
    nanosleep(&POLL_INTERVAL, NULL);
    return check.keep_going == NULL || check.keep_going(check.context) ||
           fail(why, FAIL_CANCELLED, NULL, "cancelled");
}

static bool fail_to_run(const process_request *request, int error, failure *why)
{
    return fail(why, FAIL_UNAVAILABLE, NULL, "cannot run %s: %s", request->arguments[0], strerror(error));
}

static bool start(const process_request *request, int input, int output, pid_t *child, failure *why)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    /* Or the daemon would not see a dead worker's socket close. */
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    const int error =
        posix_spawn(child, request->arguments[0], &actions, NULL, (char *const *)request->arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error == 0 || fail_to_run(request, error, why);
}

static bool await_exit(const process_request *request, pid_t child, int *status, failure *why)
{
    const double deadline = clock_seconds() + request->max_seconds;
    int how = 0;
    pid_t ended = 0;
    while ((ended = waitpid(child, &how, WNOHANG)) == 0) {
        const bool is_in_time = clock_seconds() < deadline ||
                                fail(why, FAIL_TIMEOUT, NULL, "it took over %g s", request->max_seconds);
        if (!is_in_time || !pause_unless_cancelled(request->check, why)) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return false;
        }
    }
    if (ended < 0) {
        return fail_to_run(request, errno, why);
    }
    *status = WEXITSTATUS(how);
    return WIFEXITED(how) ||
           fail(why, FAIL_UNAVAILABLE, NULL, "it was ended by SIG%s", sigabbrev_np(WTERMSIG(how)));
}

static bool read_output(int output, process_result *result)
{
    const off_t length = lseek(output, 0, SEEK_END);
    result->length = length > 0 ? (size_t)length : 0;
    result->output = must_allocate(result->length + 1);
    if (pread(output, result->output, result->length, 0) != length) {
        free(result->output);
        return false;
    }
    return true;
}

bool process_run(const process_request *request, process_result *result, failure *why)
{
    const int input = memfd_create("input", MFD_CLOEXEC);
    const int output = memfd_create("output", MFD_CLOEXEC);
    const size_t length = strlen(request->input);
    const bool is_ready = (output >= 0 && pwrite(input, request->input, length, 0) == (ssize_t)length) ||
                          fail_to_run(request, errno, why);
    pid_t child = 0;
    const bool has_run = is_ready && start(request, input, output, &child, why) &&
                         await_exit(request, child, &result->status, why) &&
                         (read_output(output, result) || fail_to_run(request, errno, why));
    if (input >= 0) {
        close(input);
    }
    if (output >= 0) {
        close(output);
    }
    return has_run;
}
