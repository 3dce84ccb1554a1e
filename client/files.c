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

static reply download_output(server *daemon, const json_t *job, const char *name, FILE *out)
{
    char *const escaped = server_escape(daemon, name);
    char *const route = must_format("/v1/jobs/%lld/files/%s", json_integer_at(job, "id"), escaped);
    const reply answer = download(daemon, route, out);
    free(route);
    free(escaped);
    return answer;
}

void files_print(server *daemon, const json_t *job, const char *name)
{
    reply answer = download_output(daemon, job, name, stdout);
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

/* Written under a temporary name, which it gives up only when it is whole. */
typedef struct {
    char *path;
    char *partial;
    FILE *out;
} new_file;

static new_file begin_file(const char *name, const char *folder)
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
    return (new_file){path, partial, out};
}

static void finish_file(new_file file, save_manner manner)
{
    /* Without the sync, a power cut could leave a short file under the final name. */
    if (fflush(file.out) != 0 || ferror(file.out) || fsync(fileno(file.out)) != 0 || fclose(file.out) != 0 ||
        rename(file.partial, file.path) != 0) {
        quit_unwritten(file.path, errno);
    }
    unfinished = NULL;
    if (manner == SAVE_ALOUD) {
        print_message("saved %s", file.path);
    }
    free(file.partial);
    free(file.path);
}

/* Frees the reply. `job` lists the file's size, or is NULL. */
static void require_complete(const server *daemon, reply answer, const json_t *job, const char *name,
                             const char *path)
{
    if (answer.write_error != 0) {
        quit_unwritten(path, answer.write_error);
    }
    if (!is_complete(&answer, job, name)) {
        quit_incomplete(daemon, answer, name);
    }
    reply_free(&answer);
}

void files_save(server *daemon, const json_t *job, const char *name, const char *folder, save_manner manner)
{
    const new_file file = begin_file(name, folder);
    require_complete(daemon, download_output(daemon, job, name, file.out), job, name, file.path);
    finish_file(file, manner);
}

void files_save_all(server *daemon, const json_t *job, const char *folder, save_manner manner)
{
    const json_t *const files = json_object_get(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        files_save(daemon, job, text_at(json_array_get(files, i), "name"), folder, manner);
    }
}

void files_save_from(server *daemon, const char *route, const char *name, const char *folder)
{
    const new_file file = begin_file(name, folder);
    const reply answer = download(daemon, route, file.out);
    if (!reply_is_success(&answer)) {
        print_message("cannot save %s", file.path);
    }
    require_complete(daemon, answer, NULL, name, file.path);
    finish_file(file, SAVE_QUIETLY);
}

void files_save_text(const char *text, const char *name, const char *folder)
{
    const new_file file = begin_file(name, folder);
    fputs(text, file.out);
    finish_file(file, SAVE_QUIETLY);
}
