#include "server/intake/subprocess.h"

#include "protocol/base/clock.h"
#include "protocol/base/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MILLISECONDS = 10 /* in which a child can touch some tens of megabytes */
};

/* Returns 0 or an error number. */
static int spawn(pid_t *pid, const char *path, const char *const *arguments, int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    /* A signal to the daemon's whole group must not end the child first, which would look like a crash. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    const int error = posix_spawn(pid, path, &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool subprocess_start(subprocess *self, const char *path, const char *const *arguments, failure *why)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail(why, FAIL_UNAVAILABLE, NULL, "could not start: %s", strerror(errno));
    }
    pid_t pid = 0;
    const int error = spawn(&pid, path, arguments, ends[1]);
    close(ends[1]);
    if (error != 0) {
        close(ends[0]);
        return fail(why, FAIL_UNAVAILABLE, NULL, "could not start: %s", strerror(error));
    }
    *self = (subprocess){.pid = pid, .socket = ends[0]};
    return true;
}

/* Returns the status of waitpid. A child that is already exiting keeps its own. */
static int kill_and_wait(subprocess *self)
{
    int status = 0;
    kill(self->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(self->pid, &status, 0));
    close(self->socket);
    message_inbox_clear(&self->inbox);
    *self = (subprocess){0};
    return status;
}

void subprocess_stop(subprocess *self)
{
    if (self->pid != 0) {
        kill_and_wait(self);
    }
}

static bool fail_for_exit(subprocess *self, failure *why)
{
    const int status = kill_and_wait(self);
    if (WIFSIGNALED(status)) {
        return fail(why, FAIL_INVALID, NULL, "crashed (%s)", sigdescr_np(WTERMSIG(status)));
    }
    return fail(why, FAIL_INVALID, NULL, "crashed (exit status %d)", WEXITSTATUS(status));
}

/* Polled, since under RLIMIT_AS a child that runs out could not be told from one that crashes. */
static int64_t resident_bytes(pid_t pid)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/statm", pid);
    FILE *const file = fopen(text, "re");
    if (file == NULL) {
        return 0;
    }
    const char *const second_field = fgets(text, sizeof text, file) != NULL ? strchr(text, ' ') : NULL;
    fclose(file);
    return second_field != NULL ? strtoll(second_field, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static bool check_limits(subprocess *self, const subprocess_limits *limits, double began, failure *why)
{
    if (*limits->cancelled) {
        return fail(why, FAIL_CANCELLED, NULL, "was interrupted");
    }
    const double now = clock_seconds();
    if (now - began > limits->seconds) {
        return fail(why, FAIL_TOO_LARGE, NULL, "took over %g s", limits->seconds);
    }
    if (now - self->measured_at < POLL_MILLISECONDS / 1e3) { /* a sweep makes thousands of calls a second */
        return true;
    }
    self->measured_at = now;
    return resident_bytes(self->pid) <= limits->resident_bytes ||
           fail(why, FAIL_TOO_LARGE, NULL, "took over %s of memory",
                phrase_of_bytes((double)limits->resident_bytes).text);
}

/* Waits briefly to send more of the request, or to receive more of the reply. False if the child is gone. */
static bool transfer(subprocess *self, const message_frame *request, size_t *sent)
{
    const bool is_sending = *sent < request->length;
    struct pollfd watched = {self->socket, is_sending ? POLLOUT : POLLIN, 0};
    if (poll(&watched, 1, POLL_MILLISECONDS) <= 0) {
        return true;
    }
    ssize_t count = 0;
    if (is_sending) {
        count =
            send(self->socket, request->bytes + *sent, request->length - *sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        *sent += count > 0 ? (size_t)count : 0;
    } else {
        size_t room = 0;
        char *const space = message_inbox_space(&self->inbox, &room);
        count = recv(self->socket, space, room, MSG_DONTWAIT);
        self->inbox.end += count > 0 ? (size_t)count : 0;
    }
    return count > 0 || (count < 0 && errno == EAGAIN);
}

json_t *subprocess_call(subprocess *self, json_t *request, subprocess_limits limits, failure *why)
{
    const double began = clock_seconds();
    const message_frame frame = message_encode(request);
    size_t sent = 0;
    json_t *reply = NULL;
    while (reply == NULL && self->pid != 0) {
        if (!check_limits(self, &limits, began, why)) {
            subprocess_stop(self);
        } else if (self->inbox.broken || !transfer(self, &frame, &sent)) {
            fail_for_exit(self, why);
        } else {
            reply = message_inbox_take(&self->inbox);
        }
    }
    free(frame.bytes);
    return reply;
}
