#include "client/files.h"

#include "client/follow.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void files_prepare(const char *folder)
{
    char *const path = formatted("%s/", folder);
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

void files_print(server *daemon, json_int_t job, const char *name)
{
    reply answer = server_insist(daemon, follow_download(daemon, job, name, stdout));
    reply_free(&answer);
}

static const char *volatile unfinished; /* the path of a file that is being fetched */

static void remove_unfinished(int signal_number)
{
    unlink(unfinished);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void on_stop_signals(void (*handler)(int))
{
    signal(SIGINT, handler);
    signal(SIGTERM, handler);
}

void files_save(server *daemon, json_int_t job, const char *name, const char *folder)
{
    if (*name == '.' || strchr(name, '/') != NULL) {
        quit(EXIT_REFUSED, "\"%s\" is not the name of an output file", name);
    }
    char *const path = formatted("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    char *const partial = formatted("%s.%d.part", path, (int)getpid());
    FILE *const out = fopen(partial, "wxe");
    if (out == NULL) {
        quit(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
    }
    unfinished = partial;
    on_stop_signals(remove_unfinished);
    reply answer = follow_download(daemon, job, name, out);
    if (fclose(out) != 0 && answer.write_error == 0) {
        answer.write_error = errno;
    }
    if (answer.write_error == 0 && reply_is_success(&answer) && rename(partial, path) != 0) {
        answer.write_error = errno;
    }
    unlink(partial);
    on_stop_signals(SIG_DFL);
    answer = server_insist(daemon, answer);
    reply_free(&answer);
    fflush(stdout);
    complain("saved %s", path);
    free(partial);
    free(path);
}

void files_save_all(server *daemon, const json_t *job, const char *folder)
{
    const json_t *const files = json_object_get(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        files_save(daemon, integer_at(job, "id"), text_at(json_array_get(files, i), "name"), folder);
    }
}
