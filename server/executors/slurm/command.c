#include "server/executors/slurm/command.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* sbatch tries again for minutes when the controller is full. */
static const uint64_t TIMEOUT_MS = 120000;

enum {
    READ_BYTES = 1 << 16
};

typedef struct {
    uv_pipe_t pipe;
    char *text;
    size_t length;
} capture;

struct command {
    uv_process_t process;
    uv_timer_t deadline;
    capture streams[2]; /* standard output and error */
    int open_handles;
    char *name;
    int start_error;
    int64_t status;
    int signal_number;
    command_callback *callback;
    void *context;
};

static char *error_text_of(const command *self)
{
    if (self->start_error != 0) {
        return must_format("cannot run %s: %s", self->name, uv_strerror(self->start_error));
    }
    if (self->streams[1].length == 0) {
        return must_format("%s failed without a word", self->name);
    }
    char *const text = must_copy(self->streams[1].text);
    text_make_one_line(text);
    return text;
}

static void on_closed(uv_handle_t *handle)
{
    command *const self = handle->data;
    if (--self->open_handles == 1 && !uv_is_closing((uv_handle_t *)&self->deadline)) {
        uv_close((uv_handle_t *)&self->deadline, on_closed);
    }
    if (self->open_handles > 0) {
        return;
    }
    if (self->callback != NULL) {
        char *const error_text = error_text_of(self);
        const bool was_interrupted = self->start_error != 0 || self->signal_number != 0;
        self->callback(self->context, &(command_result){!was_interrupted && self->status == 0,
                                                        was_interrupted, self->streams[0].text, error_text});
        free(error_text);
    }
    free(self->streams[0].text);
    free(self->streams[1].text);
    free(self->name);
    free(self);
}

static void close_once(void *handle)
{
    if (!uv_is_closing(handle)) {
        uv_close(handle, on_closed);
    }
}

static void on_allocate(uv_handle_t *pipe, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    capture *const stream = (capture *)pipe;
    stream->text = must_resize(stream->text, stream->length + READ_BYTES + 1);
    *room = uv_buf_init(stream->text + stream->length, READ_BYTES);
}

static void on_read(uv_stream_t *pipe, ssize_t count, const uv_buf_t *room)
{
    (void)room;
    capture *const stream = (capture *)pipe;
    stream->length += count > 0 ? (size_t)count : 0;
    stream->text[stream->length] = '\0';
    if (count < 0) {
        close_once(pipe);
    }
}

static void on_ended(uv_process_t *process, int64_t status, int signal_number)
{
    command *const self = process->data;
    self->status = status;
    self->signal_number = signal_number;
    close_once(process);
}

/* The pipes too, which a child of the program may be holding. */
static void interrupt(uv_timer_t *deadline)
{
    command *const self = deadline->data;
    if (!uv_is_closing((uv_handle_t *)&self->process)) {
        uv_process_kill(&self->process, SIGKILL);
    }
    close_once(&self->streams[0].pipe);
    close_once(&self->streams[1].pipe);
}

/* Without what would filter squeue's list or scancel's, or tell a job that it is in an array. */
static char **environment_for_slurm(void)
{
    static const char *const MISLEADING[] = {"SQUEUE_", "SCANCEL_", "SLURM_ARRAY_", "SBATCH_ARRAY",
                                             "SBATCH_WAIT"};
    char **kept = NULL;
    size_t count = 0;
    for (char **entry = environ;; entry++) {
        bool misleads = false;
        for (size_t i = 0; *entry != NULL && i < COUNT_OF(MISLEADING); i++) {
            misleads |= strncmp(*entry, MISLEADING[i], strlen(MISLEADING[i])) == 0;
        }
        if (!misleads) {
            kept = must_grow(kept, count, sizeof *kept);
            kept[count++] = *entry;
        }
        if (*entry == NULL) {
            return kept;
        }
    }
}

static int spawn(command *self, uv_loop_t *loop, const json_t *args, uv_stdio_container_t stdio[3])
{
    char **const arguments = must_allocate((json_array_size(args) + 1) * sizeof *arguments);
    for (size_t i = 0; i < json_array_size(args); i++) {
        arguments[i] = (char *)json_string_value(json_array_get(args, i));
    }
    const uv_process_options_t options = {on_ended,         self->name,    arguments, environment_for_slurm(),
                                          .stdio_count = 3, .stdio = stdio};
    const int error = uv_spawn(loop, &self->process, &options);
    free(options.env);
    free(arguments);
    return error;
}

command *command_start(uv_loop_t *loop, json_t *args, command_callback *callback, void *context)
{
    command *const self = must_allocate(sizeof *self);
    *self = (command){.process.data = self,
                      .deadline.data = self,
                      .open_handles = 4,
                      .name = must_copy(json_string_value(json_array_get(args, 0))),
                      .callback = callback,
                      .context = context};
    uv_stdio_container_t stdio[3] = {{.flags = UV_IGNORE}};
    for (int k = 0; k < 2; k++) {
        self->streams[k] = (capture){.pipe.data = self, .text = must_copy("")};
        uv_pipe_init(loop, &self->streams[k].pipe, false);
        stdio[k + 1] = (uv_stdio_container_t){UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                                              {(uv_stream_t *)&self->streams[k].pipe}};
    }
    uv_timer_init(loop, &self->deadline);
    self->start_error = spawn(self, loop, args, stdio);
    json_decref(args);
    if (self->start_error != 0) {
        close_once(&self->process);
        interrupt(&self->deadline);
        return self;
    }
    uv_read_start((uv_stream_t *)&self->streams[0].pipe, on_allocate, on_read);
    uv_read_start((uv_stream_t *)&self->streams[1].pipe, on_allocate, on_read);
    uv_timer_start(&self->deadline, interrupt, TIMEOUT_MS, 0);
    return self;
}

void command_abandon(command *self)
{
    if (self != NULL) {
        self->callback = NULL;
        interrupt(&self->deadline);
    }
}
