#include "server/executors/local/child.h"

#include "protocol/base/memory.h"
#include "protocol/wire/message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct child {
    uv_process_t process;
    uv_pipe_t channel;
    int open_handles;
    message_inbox inbox;
    child_listener listener;
    bool abandoned;
    char how[64]; /* how it ended; empty until then */
};

typedef struct {
    uv_write_t request;
    message_frame frame;
} outgoing;

static void on_closed(uv_handle_t *handle)
{
    child *const self = handle->data;
    if (--self->open_handles > 0) {
        return;
    }
    if (!self->abandoned) {
        self->listener.on_exited(self->listener.context, self->how);
    }
    message_inbox_clear(&self->inbox);
    free(self);
}

static void close_once(void *handle)
{
    if (!uv_is_closing(handle)) {
        uv_close(handle, on_closed);
    }
}

static bool is_disconnected(const child *self)
{
    return uv_is_closing((const uv_handle_t *)&self->channel);
}

/* The exit may be reported before the last messages, so the channel stays open until its own end. */
static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    child *const self = process->data;
    if (signal_number != 0) {
        snprintf(self->how, sizeof self->how, "ended by SIG%s", sigabbrev_np(signal_number));
    } else {
        snprintf(self->how, sizeof self->how, "exited with status %d", (int)status);
    }
    close_once(process);
}

void child_kill(child *self)
{
    if (is_disconnected(self)) {
        return;
    }
    if (!uv_is_closing((uv_handle_t *)&self->process)) {
        uv_process_kill(&self->process, SIGKILL);
    }
    close_once(&self->channel);
    if (!self->abandoned) {
        self->listener.on_disconnect(self->listener.context);
    }
}

void child_abandon(child *self)
{
    self->abandoned = true;
    child_kill(self);
}

static void on_allocate(uv_handle_t *channel, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    child *const self = channel->data;
    space->base = message_inbox_space(&self->inbox, &space->len);
}

static void on_read(uv_stream_t *channel, ssize_t count, const uv_buf_t *space)
{
    (void)space;
    child *const self = channel->data;
    self->inbox.end += count > 0 ? (size_t)count : 0;
    json_t *message = NULL;
    while (!is_disconnected(self) && (message = message_inbox_take(&self->inbox)) != NULL) {
        self->listener.on_message(self->listener.context, message);
        json_decref(message);
    }
    if (count < 0 || self->inbox.broken) {
        child_kill(self);
    }
}

child *child_start(uv_loop_t *loop, const char *const *arguments, child_listener listener, failure *why)
{
    child *const self = must_allocate(sizeof *self);
    *self = (child){.process.data = self, .channel.data = self, .open_handles = 2, .listener = listener};
    uv_pipe_init(loop, &self->channel, false);

    uv_stdio_container_t descriptors[WORKER_CHANNEL + 1] = {
        [STDERR_FILENO] = {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [WORKER_CHANNEL] = {UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                            .data.stream = (uv_stream_t *)&self->channel},
    };
    const uv_process_options_t options = {.file = arguments[0],
                                          .args = (char **)arguments,
                                          .exit_cb = on_process_exit,
                                          .stdio = descriptors,
                                          .stdio_count = COUNT_OF(descriptors)};
    const int status = uv_spawn(loop, &self->process, &options);
    if (status != 0) {
        fail(why, FAIL_UNAVAILABLE, NULL, "cannot start %s: %s", arguments[0], uv_strerror(status));
        self->abandoned = true;
        close_once(&self->process);
        close_once(&self->channel);
        return NULL;
    }
    uv_read_start((uv_stream_t *)&self->channel, on_allocate, on_read);
    return self;
}

int child_pid(const child *self)
{
    return uv_process_get_pid(&self->process);
}

/* A failed write needs no handling: the read side then ends too. */
static void on_written(uv_write_t *request, int status)
{
    (void)status;
    outgoing *const sent = request->data;
    free(sent->frame.bytes);
    free(sent);
}

void child_send(child *self, json_t *message)
{
    outgoing *const sent = must_allocate(sizeof *sent);
    *sent = (outgoing){.request.data = sent, .frame = message_encode(message)};
    const uv_buf_t bytes = {sent->frame.bytes, sent->frame.length};
    const int status = uv_write(&sent->request, (uv_stream_t *)&self->channel, &bytes, 1, on_written);
    if (status != 0) {
        on_written(&sent->request, status);
    }
}
