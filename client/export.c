#include "client/export.h"

#include "client/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char INPUTS[] = "inputs/";

/* A key to a line, for people to read and change. */
static void save_spec(json_t *spec, const char *folder)
{
    char *text = NULL;
    size_t length = 0;
    FILE *const out = open_memstream(&text, &length);
    const char *separator = "{\n";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (spec, key, value) {
        json_t *const member = json_pack("{s:O}", key, value);
        char *const braced = json_write(member);
        fprintf(out, "%s  %.*s", separator, (int)strlen(braced) - 2, braced + 1);
        separator = ",\n";
        free(braced);
        json_decref(member);
    }
    fputs("\n}\n", out);
    fclose(out);
    files_save_text(text, "spec.json", folder);
    free(text);
}

static void save_inputs(const command_line *args, const json_t *inputs)
{
    char *const folder = must_format("%s/%s", args->folder, INPUTS);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *const input = json_array_get(inputs, i);
        const char *const path = text_at(input, "path");
        const char *const url = text_at(input, "url");
        if (strncmp(path, INPUTS, strlen(INPUTS)) != 0 || *url != '/') {
            quit(EXIT_UNREACHABLE, "the server names an input as %s, which is no place for one", path);
        }
        files_create_folder(folder);
        files_save_from(args->daemon, url, path + strlen(INPUTS), folder);
    }
    free(folder);
}

static void save_results(const command_line *args, const reply *job, const char *folder)
{
    files_save_all(args->daemon, job->document, folder, SAVE_QUIETLY);
    files_save_text(job->text, "job.json", folder);
}

/* One may have been deleted by itself, and the sweep's tables still have its result. */
static void save_child(const command_line *args, json_int_t id)
{
    reply child = server_request(args->daemon, HTTP_GET, "/v1/jobs/%lld", id);
    if (child.status == 404) {
        print_message("job %lld has been deleted, so it has no folder", id);
    } else {
        child = server_require_success(args->daemon, child);
        char *const folder = must_format("%s/children/%lld", args->folder, id);
        files_create_folder(folder);
        save_results(args, &child, folder);
        free(folder);
    }
    reply_free(&child);
}

static bool has_file(const char *folder, const char *name)
{
    char *const path = must_format("%s/%s", folder, name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* Ids repeat from one server to another, so the time is compared too. */
static bool holds_export_of(const char *folder, const json_t *job)
{
    char *const path = must_format("%s/job.json", folder);
    json_t *const saved = json_load_file(path, 0, NULL);
    const bool is_same = json_integer_at(saved, "id") == json_integer_at(job, "id") &&
                         strcmp(text_at(saved, "submitted_at"), text_at(job, "submitted_at")) == 0;
    json_decref(saved);
    free(path);
    return is_same;
}

/* Another job's files would stay beside this one's spec, and pass for its results. */
static void require_own_folder(const char *folder, const json_t *job)
{
    if ((has_file(folder, "spec.json") || has_file(folder, "job.json")) && !holds_export_of(folder, job)) {
        quit(EXIT_REFUSED,
             "%s has the spec.json or job.json of another job; empty that folder, or choose another", folder);
    }
}

exit_status export_job(const command_line *args)
{
    if (args->folder == NULL || args->printed != NULL) {
        quit(EXIT_REFUSED, "usage: gpusimctl export ID -o FOLDER");
    }
    const json_int_t id = id_of(*args->words, "a job");
    json_t *const portable = get_document(args, "/v1/jobs/%lld/export", id);
    reply job = get_job(args);
    require_own_folder(args->folder, job.document);
    save_inputs(args, json_object_get(portable, "inputs"));
    save_results(args, &job, args->folder);
    const json_int_t children = json_integer_at(json_object_get(job.document, "children"), "count");
    for (json_int_t child = id + 1; child <= id + children; child++) {
        save_child(args, child);
    }

    /* Last, so that a folder with a spec is whole. */
    save_spec(json_object_get(portable, "spec"), args->folder);
    print_message("job %lld is in %s; gpusimctl run takes its spec.json, on any server of version %s", id,
                  args->folder, text_at(job.document, "version"));
    reply_free(&job);
    json_decref(portable);
    return EXIT_DONE;
}
