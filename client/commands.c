#include "client/commands.h"

#include "client/admin_commands.h"
#include "client/bulk_commands.h"
#include "client/export.h"
#include "client/files.h"
#include "client/jobs.h"
#include "client/output.h"
#include "client/show.h"
#include "client/spec.h"
#include "protocol/base/number.h"
#include "protocol/base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_LIST_LIMIT = 100 /* the API's */
};

/* A quick job is then over before any progress is shown, in one request. */
static const double FIRST_WAIT_SECONDS = 0.2;

typedef enum {
    TO_VALIDATE,
    TO_SUBMIT,
    TO_RUN
} spec_action;

/* No kind's name is a number, and a spec file's has a dot or a slash. */
static json_t *spec_of(const command_line *args)
{
    if (**args->words == '\0' || !text_has_only(*args->words, "0123456789")) {
        return spec_from_words(args->words);
    }
    reply job = get_job(args);
    json_t *const spec = spec_from_job(job.document, args->words + 1);
    reply_free(&job);
    return spec;
}

static reply send_spec(const command_line *args, spec_action action)
{
    json_t *const spec = spec_of(args);
    if (args->printed != NULL) {
        spec_add_output_file(spec, args->printed);
    }
    json_t *const uploads = spec_upload_files(spec, args->daemon);
    char *const text = json_dumps(spec, JSON_COMPACT);
    if (action == TO_RUN) {
        job_cancel_on_interrupt();
    }
    const reply answer =
        action == TO_VALIDATE
            ? server_request(args->daemon, (request){.method = "POST", .body = text}, "/v1/validate")
            : job_submit(args->daemon, text, action == TO_RUN ? FIRST_WAIT_SECONDS : 0);
    if (action == TO_VALIDATE || answer.status >= 400) {
        spec_discard_uploads(uploads, args->daemon);
    }
    free(text);
    json_decref(uploads);
    json_decref(spec);
    return server_require_success(args->daemon, answer);
}

/* A job that failed may still have a result, and then it has its files too. An ended sweep always has. */
static bool has_files(const json_t *job)
{
    return json_is_object(json_object_get(job, "result")) ||
           json_array_size(json_object_get(job, "files")) > 0;
}

static exit_status wait_and_report(const command_line *args, reply job)
{
    job = job_wait(args->daemon, job);
    const bool done = strcmp(text_at(job.document, "state"), "done") == 0;
    if (args->json) {
        fputs(job.text, stdout);
        output_flush();
    } else if (args->printed == NULL) {
        show_job(job.document);
        output_flush_summary();
    }
    show_warnings_and_error(job.document);
    if (has_files(job.document) && args->folder != NULL) {
        files_save_all(args->daemon, job.document, args->folder, SAVE_ALOUD);
    }
    if (has_files(job.document) && args->printed != NULL) {
        files_print(args->daemon, job.document, args->printed);
    }
    reply_free(&job);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static exit_status run(const command_line *args)
{
    return wait_and_report(args, send_spec(args, TO_RUN));
}

static exit_status await(const command_line *args)
{
    return wait_and_report(args, get_job(args));
}

static void show_id(const json_t *job)
{
    printf("%lld\n", json_integer_at(job, "id"));
}

static exit_status submit(const command_line *args)
{
    return print_reply(args, send_spec(args, TO_SUBMIT), show_id);
}

static exit_status validate(const command_line *args)
{
    return print_reply(args, send_spec(args, TO_VALIDATE), show_estimate);
}

/* The daemon has accepted the words, so a limit among them is a number. */
static uint64_t limit_of_list(const command_line *args)
{
    whole_number limit = {.magnitude = DEFAULT_LIST_LIMIT};
    for (char *const *word = args->words; *word != NULL; word++) {
        if (strncmp(*word, "limit=", strlen("limit=")) == 0) {
            number_read_whole(*word + strlen("limit="), &limit);
            break;
        }
    }
    return limit.magnitude;
}

/* A list is cut at its limit, so this asks whether another job would have followed. */
static void note_older_jobs(const command_line *args, json_int_t last_id)
{
    char *query = must_format("?limit=1&before=%lld", last_id);
    for (char *const *word = args->words; *word != NULL; word++) {
        if (strncmp(*word, "limit=", strlen("limit=")) != 0 &&
            strncmp(*word, "before=", strlen("before=")) != 0) {
            query = query_add(args, query, *word);
        }
    }
    json_t *const older = get_document(args, "/v1/jobs%s", query);
    if (json_array_size(json_object_get(older, "jobs")) > 0) {
        print_message("the list stopped at its limit; before=%lld shows older jobs, and limit=N more at once",
                      last_id);
    }
    json_decref(older);
    free(query);
}

static exit_status list(const command_line *args)
{
    char *const query = query_of_words(args);
    const reply answer = server_request(args->daemon, HTTP_GET, "/v1/jobs%s", query);
    free(query);
    const json_t *const jobs = json_object_get(answer.document, "jobs");
    const json_int_t last_id = json_integer_at(json_array_get(jobs, json_array_size(jobs) - 1), "id");
    const size_t listed = json_array_size(jobs);
    print_reply(args, answer, show_jobs);
    if (listed >= limit_of_list(args)) {
        note_older_jobs(args, last_id);
    }
    return EXIT_DONE;
}

static void show_job_in_full(const json_t *job)
{
    show_job(job);
    output_flush();
    show_warnings_and_error(job);
}

static exit_status show(const command_line *args)
{
    return print_reply(args, get_job(args), show_job_in_full);
}

static exit_status get(const command_line *args)
{
    reply job = get_job(args);
    const json_int_t id = json_integer_at(job.document, "id");
    const char *const name = args->words[1] != NULL ? args->words[1] : args->printed;
    if (name != NULL && args->folder != NULL) {
        files_save(args->daemon, job.document, name, args->folder, SAVE_ALOUD);
    } else if (name != NULL) {
        files_print(args->daemon, job.document, name);
    } else {
        if (!has_files(job.document)) {
            quit(EXIT_REFUSED, "job %lld has no files: its state is %s", id, text_at(job.document, "state"));
        }
        if (json_array_size(json_object_get(job.document, "files")) == 0) {
            print_message("job %lld wrote no files", id);
        }
        files_save_all(args->daemon, job.document, args->folder != NULL ? args->folder : ".", SAVE_ALOUD);
    }
    reply_free(&job);
    return EXIT_DONE;
}

static exit_status status(const command_line *args)
{
    return print_reply(args, server_request(args->daemon, HTTP_GET, "/status"), show_status);
}

static void show_all_kinds(const json_t *document)
{
    show_kinds(json_object_get(document, "kinds"));
}

static exit_status kinds(const command_line *args)
{
    reply answer = server_require_success(args->daemon, server_request(args->daemon, HTTP_GET, "/v1/kinds"));
    if (*args->words == NULL) {
        return print_reply(args, answer, show_all_kinds);
    }
    const json_t *const all = json_object_get(answer.document, "kinds");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *const kind = json_array_get(all, i);
        if (strcasecmp(text_at(kind, "kind"), *args->words) != 0) {
            continue;
        }
        if (args->json) {
            json_dumpf(kind, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
            putchar('\n');
        } else {
            show_kind(kind);
        }
        output_flush();
        reply_free(&answer);
        return EXIT_DONE;
    }
    quit(EXIT_REFUSED, "there is no kind \"%s\"; gpusimctl kinds lists them", *args->words);
}

static exit_status list_uploads(const command_line *args)
{
    return print_reply(args, server_request(args->daemon, HTTP_GET, "/v1/uploads"), show_uploads);
}

#define SELECTION "ID|FIRST..LAST|FILTER=VALUE..."

/* The first that matches is taken. */
const command COMMANDS[] = {
    {"run", run, "KIND|SPEC.json|ID [KEY=VALUE]...", 1, INT_MAX, TAKES_FILE_OPTIONS},
    {"submit", submit, "KIND|SPEC.json|ID [KEY=VALUE]...", 1, INT_MAX, TAKES_NO_OPTIONS},
    {"validate", validate, "KIND|SPEC.json|ID [KEY=VALUE]...", 1, INT_MAX, TAKES_NO_OPTIONS},
    {"list", list, "[FILTER=VALUE]...", 0, INT_MAX, TAKES_NO_OPTIONS},
    {"show", show, "ID", 1, 1, TAKES_NO_OPTIONS},
    {"wait", await, "ID", 1, 1, TAKES_FILE_OPTIONS},
    {"cancel", cancel_jobs, SELECTION, 1, INT_MAX, TAKES_NO_OPTIONS},
    {"rm", delete_jobs, SELECTION, 1, INT_MAX, TAKES_NO_OPTIONS},
    {"pin", pin_jobs, SELECTION, 1, INT_MAX, TAKES_NO_OPTIONS},
    {"unpin", unpin_jobs, SELECTION, 1, INT_MAX, TAKES_NO_OPTIONS},
    {"export", export_job, "ID -o FOLDER", 1, 1, TAKES_FILE_OPTIONS},
    {"usage", usage, "[since=DATE] [until=DATE]", 0, 2, TAKES_NO_OPTIONS},
    {"whoami", whoami, "", 0, 0, TAKES_NO_OPTIONS},
    {"get", get, "ID [FILE]", 1, 2, TAKES_FILE_OPTIONS},
    {"status", status, "", 0, 0, TAKES_NO_OPTIONS},
    {"kinds", kinds, "[KIND]", 0, 1, TAKES_NO_OPTIONS},
    {"uploads rm", delete_uploads, "ID...", 1, INT_MAX, TAKES_NO_OPTIONS},
    {"uploads", list_uploads, "[rm ID...]", 0, 0, TAKES_NO_OPTIONS},
    {"token create", create_token, "[--user NAME] [--label TEXT] [--days N]", 0, 0, TAKES_TOKEN_OPTIONS},
    {"token list", list_tokens, "", 0, 0, TAKES_NO_OPTIONS},
    {"token revoke", revoke_tokens, "ID...", 1, INT_MAX, TAKES_NO_OPTIONS},
    {"pause", pause_daemon, "", 0, 0, TAKES_NO_OPTIONS},
    {"resume", resume_daemon, "", 0, 0, TAKES_NO_OPTIONS},
    {"backup rm", delete_backup, "", 0, 0, TAKES_NO_OPTIONS},
    {"backup", create_backup, "[rm]", 0, 0, TAKES_NO_OPTIONS},
    {0},
};
