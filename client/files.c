#include "client/files.h"

#include "client/jobs.h"
#include "client/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void files_create_folder(const char *folder)
{
    char *const path = must_format("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            quit(EXIT_REFUSED, "cannot create %s: %s", path, strerror(errno));
        }
        *slash = '/';
    }
    if (access(path, W_OK) != 0) {
        quit(EXIT_REFUSED, "cannot write into %s: %s", folder, strerror(errno));
    }
    free(path);
}

/* A proxy may drop Content-Length, and then a transfer that was cut short looks complete. */
static bool is_complete(const reply *answer, const json_t *job, const char *name)
{
    const json_t *const files = json_object_get(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const file = json_array_get(files, i);
        if (strcmp(text_at(file, "name"), name) == 0 &&
            json_integer_at(file, "bytes") != answer->downloaded) {
            return false;
        }
    }
    return reply_is_success(answer);
}

static _Noreturn void quit_incomplete(const server *daemon, reply answer, const char *name)
{
    server_require_success(daemon, answer);
    quit(EXIT_UNREACHABLE, "the download of %s was cut short after %lld bytes", name, answer.downloaded);
}

void files_print(server *daemon, const json_t *job, const char *name)
{
    reply answer = job_download(daemon, json_integer_at(job, "id"), name, stdout);
    output_fail(answer.write_error);
    output_flush();
    if (answer.write_error == 0 && !is_complete(&answer, job, name)) {
        quit_incomplete(daemon, answer, name);
    }
    reply_free(&answer);
}

static const char *volatile unfinished; /* the path of a file that is being fetched */

static void remove_unfinished(void)
{
    if (unfinished != NULL) {
        unlink(unfinished);
    }
}

static void on_stop_signal(int signal_number)
{
    remove_unfinished();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void remove_unfinished_at_exit(void)
{
    static const int STOP_SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0};
    static bool is_arranged;
    if (is_arranged) {
        return;
    }
    is_arranged = true;
    at_quick_exit(remove_unfinished);
    for (const int *stop = STOP_SIGNALS; *stop != 0; stop++) {
        if (signal(*stop, SIG_IGN) != SIG_IGN) {
            signal(*stop, on_stop_signal);
        }
    }
}

static _Noreturn void quit_unwritten(const char *path, int error)
{
    quit(EXIT_FAILED, "cannot write %s: %s", path, strerror(error));
}

void files_save(server *daemon, const json_t *job, const char *name, const char *folder)
{
    if (*name == '.' || strchr(name, '/') != NULL) {
        quit(EXIT_REFUSED, "\"%s\" is not the name of an output file", name);
    }
    char *const path = must_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    char *const partial = must_format("%s.%d.part", path, (int)getpid());
    remove_unfinished_at_exit();
    FILE *const out = fopen(partial, "wxe");
    if (out == NULL) {
        quit_unwritten(path, errno);
    }
    unfinished = partial;

    reply answer = job_download(daemon, json_integer_at(job, "id"), name, out);
    if (answer.write_error != 0) {
        quit_unwritten(path, answer.write_error);
    }
    if (!is_complete(&answer, job, name)) {
        quit_incomplete(daemon, answer, name);
    }
    /* Without the sync, a power cut could leave a short file under the final name. */
    if (fflush(out) != 0 || fsync(fileno(out)) != 0 || fclose(out) != 0 || rename(partial, path) != 0) {
        quit_unwritten(path, errno);
    }
    unfinished = NULL;
    print_message("saved %s", path);
    reply_free(&answer);
    free(partial);
    free(path);
}

void files_save_all(server *daemon, const json_t *job, const char *folder)
{
    const json_t *const files = json_object_get(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        files_save(daemon, job, text_at(json_array_get(files, i), "name"), folder);
    }
}
