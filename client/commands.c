#include "client/commands.h"

#include "client/files.h"
#include "client/follow.h"
#include "client/output.h"
#include "client/show.h"
#include "client/spec.h"
#include "client/value.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A quick job is then over before any progress is shown, in one request. */
static const double FIRST_WAIT_SECONDS = 0.2;

static const call GET;
static const call POST = {.method = "POST", .body = ""};

static json_int_t id_of(const char *word, const char *thing)
{
    const size_t digits = strspn(word, "0123456789");
    if (digits == 0 || digits > MAX_ID_DIGITS || word[digits] != '\0') {
        quit(EXIT_REFUSED, "\"%s\" is not the number of %s", word, thing);
    }
    return strtoll(word, NULL, 10);
}

static json_int_t job_id(const char *word)
{
    return id_of(word, "a job");
}

/* Frees the reply. */
static exit_status present(const invocation *asked, reply answer, void (*show)(const json_t *document))
{
    answer = server_insist(asked->daemon, answer);
    if (asked->json) {
        fputs(answer.text, stdout);
    } else {
        show(answer.document);
    }
    output_flush();
    reply_free(&answer);
    return EXIT_DONE;
}

static reply get_job(const invocation *asked)
{
    return server_insist(asked->daemon,
                         server_try(asked->daemon, GET, "/v1/jobs/%lld", job_id(*asked->words)));
}

typedef enum {
    TO_VALIDATE,
    TO_SUBMIT,
    TO_RUN
} purpose;

static reply send_spec(const invocation *asked, purpose aim)
{
    json_t *const spec = spec_from_words(asked->words);
    if (asked->printed != NULL) {
        spec_ask_for(spec, asked->printed);
    }
    json_t *const uploads = spec_upload_files(spec, asked->daemon);
    char *const text = json_dumps(spec, JSON_COMPACT);
    if (aim == TO_RUN) {
        follow_cancel_on_interrupt();
    }
    const reply answer =
        aim == TO_VALIDATE ? server_try(asked->daemon, (call){.method = "POST", .body = text}, "/v1/validate")
                           : follow_submit(asked->daemon, text, aim == TO_RUN ? FIRST_WAIT_SECONDS : 0);
    if (aim == TO_VALIDATE || answer.status >= 400) {
        spec_discard_uploads(uploads, asked->daemon);
    }
    free(text);
    json_decref(uploads);
    json_decref(spec);
    return server_insist(asked->daemon, answer);
}

/* A job that failed may still have a result, and then it has its files too. An ended sweep always has. */
static bool has_files(const json_t *job)
{
    return json_is_object(json_object_get(job, "result")) ||
           json_array_size(json_object_get(job, "files")) > 0;
}

static exit_status see_through(const invocation *asked, reply job)
{
    job = follow_to_end(asked->daemon, job);
    const bool done = strcmp(text_at(job.document, "state"), "done") == 0;
    if (asked->json) {
        fputs(job.text, stdout);
        output_flush();
    } else if (asked->printed == NULL) {
        show_job(job.document);
        output_flush_summary();
    }
    show_troubles(job.document);
    if (has_files(job.document) && asked->folder != NULL) {
        files_save_all(asked->daemon, job.document, asked->folder);
    }
    if (has_files(job.document) && asked->printed != NULL) {
        files_print(asked->daemon, job.document, asked->printed);
    }
    reply_free(&job);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static exit_status run(const invocation *asked)
{
    return see_through(asked, send_spec(asked, TO_RUN));
}

static exit_status await(const invocation *asked)
{
    return see_through(asked, get_job(asked));
}

static void show_id(const json_t *job)
{
    printf("%lld\n", integer_at(job, "id"));
}

static exit_status submit(const invocation *asked)
{
    return present(asked, send_spec(asked, TO_SUBMIT), show_id);
}

static exit_status validate(const invocation *asked)
{
    return present(asked, send_spec(asked, TO_VALIDATE), show_estimate);
}

static exit_status list(const invocation *asked)
{
    char *query = formatted("%s", "");
    for (char *const *word = asked->words; *word != NULL; word++) {
        const size_t key_length = strspn(*word, "abcdefghijklmnopqrstuvwxyz_");
        if ((*word)[key_length] != '=') {
            quit(EXIT_REFUSED, "\"%s\" is not a filter such as state=running or limit=20", *word);
        }
        char *const value = server_escape(asked->daemon, *word + key_length + 1);
        char *const longer =
            formatted("%s%c%.*s=%s", query, *query == '\0' ? '?' : '&', (int)key_length, *word, value);
        free(value);
        free(query);
        query = longer;
    }
    const reply answer = server_try(asked->daemon, GET, "/v1/jobs%s", query);
    free(query);
    return present(asked, answer, show_jobs);
}

static void show_job_and_troubles(const json_t *job)
{
    show_job(job);
    output_flush();
    show_troubles(job);
}

static exit_status show(const invocation *asked)
{
    return present(asked, get_job(asked), show_job_and_troubles);
}

static void show_state(const json_t *job)
{
    printf("job %lld: %s\n", integer_at(job, "id"), text_at(job, "state"));
}

static exit_status cancel(const invocation *asked)
{
    for (char *const *word = asked->words; *word != NULL; word++) {
        present(asked, server_try(asked->daemon, POST, "/v1/jobs/%lld/cancel", job_id(*word)), show_state);
    }
    return EXIT_DONE;
}

static exit_status delete_each(const invocation *asked, const char *collection, const char *thing)
{
    for (char *const *word = asked->words; *word != NULL; word++) {
        reply answer = server_try(asked->daemon, (call){.method = "DELETE"}, "/v1/%s/%lld", collection,
                                  id_of(*word, thing));
        answer = server_insist(asked->daemon, answer);
        reply_free(&answer);
    }
    return EXIT_DONE;
}

static exit_status delete_jobs(const invocation *asked)
{
    return delete_each(asked, "jobs", "a job");
}

static exit_status get(const invocation *asked)
{
    reply job = get_job(asked);
    const json_int_t id = integer_at(job.document, "id");
    const char *const name = asked->words[1] != NULL ? asked->words[1] : asked->printed;
    if (name != NULL && asked->folder != NULL) {
        files_save(asked->daemon, job.document, name, asked->folder);
    } else if (name != NULL) {
        files_print(asked->daemon, job.document, name);
    } else {
        if (!has_files(job.document)) {
            quit(EXIT_REFUSED, "job %lld has no files: its state is %s", id, text_at(job.document, "state"));
        }
        if (json_array_size(json_object_get(job.document, "files")) == 0) {
            complain("job %lld wrote no files", id);
        }
        files_save_all(asked->daemon, job.document, asked->folder != NULL ? asked->folder : ".");
    }
    reply_free(&job);
    return EXIT_DONE;
}

static exit_status status(const invocation *asked)
{
    return present(asked, server_try(asked->daemon, GET, "/status"), show_status);
}

static void show_all_kinds(const json_t *document)
{
    show_kinds(json_object_get(document, "kinds"));
}

static exit_status kinds(const invocation *asked)
{
    reply answer = server_insist(asked->daemon, server_try(asked->daemon, GET, "/v1/kinds"));
    if (*asked->words == NULL) {
        return present(asked, answer, show_all_kinds);
    }
    const json_t *const all = json_object_get(answer.document, "kinds");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *const kind = json_array_get(all, i);
        if (strcasecmp(text_at(kind, "kind"), *asked->words) != 0) {
            continue;
        }
        if (asked->json) {
            json_dumpf(kind, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
            putchar('\n');
        } else {
            show_kind(kind);
        }
        output_flush();
        reply_free(&answer);
        return EXIT_DONE;
    }
    quit(EXIT_REFUSED, "there is no kind \"%s\"; gpusimctl kinds lists them", *asked->words);
}

static exit_status list_uploads(const invocation *asked)
{
    return present(asked, server_try(asked->daemon, GET, "/v1/uploads"), show_uploads);
}

static exit_status delete_uploads(const invocation *asked)
{
    return delete_each(asked, "uploads", "an upload");
}

static void show_secret(const json_t *token)
{
    puts(text_at(token, "token"));
}

static exit_status create_token(const invocation *asked)
{
    json_t *const request = json_object();
    if (asked->user != NULL) {
        json_object_set_new(request, "user", value_of_text(asked->user));
    }
    char *const text = json_dumps(request, JSON_COMPACT);
    const reply answer = server_try(asked->daemon, (call){.method = "POST", .body = text}, "/v1/tokens");
    free(text);
    json_decref(request);
    return present(asked, answer, show_secret);
}

static exit_status list_tokens(const invocation *asked)
{
    return present(asked, server_try(asked->daemon, GET, "/v1/tokens"), show_tokens);
}

static exit_status revoke_tokens(const invocation *asked)
{
    return delete_each(asked, "tokens", "a token; gpusimctl token list shows them");
}

static void show_daemon_state(const json_t *document)
{
    printf("gpusimd: %s\n", text_at(document, "state"));
}

static exit_status pause_daemon(const invocation *asked)
{
    return present(asked, server_try(asked->daemon, POST, "/v1/pause"), show_daemon_state);
}

static exit_status resume_daemon(const invocation *asked)
{
    return present(asked, server_try(asked->daemon, POST, "/v1/resume"), show_daemon_state);
}

/* The first that matches is taken. */
const command COMMANDS[] = {
    {"run", run, "KIND|SPEC.json [KEY=VALUE]...", 1, INT_MAX, TAKES_FILE_OPTIONS},
    {"submit", submit, "KIND|SPEC.json [KEY=VALUE]...", 1, INT_MAX, TAKES_NO_MORE},
    {"validate", validate, "KIND|SPEC.json [KEY=VALUE]...", 1, INT_MAX, TAKES_NO_MORE},
    {"list", list, "[FILTER=VALUE]...", 0, INT_MAX, TAKES_NO_MORE},
    {"show", show, "ID", 1, 1, TAKES_NO_MORE},
    {"wait", await, "ID", 1, 1, TAKES_FILE_OPTIONS},
    {"cancel", cancel, "ID...", 1, INT_MAX, TAKES_NO_MORE},
    {"rm", delete_jobs, "ID...", 1, INT_MAX, TAKES_NO_MORE},
    {"get", get, "ID [FILE]", 1, 2, TAKES_FILE_OPTIONS},
    {"status", status, "", 0, 0, TAKES_NO_MORE},
    {"kinds", kinds, "[KIND]", 0, 1, TAKES_NO_MORE},
    {"uploads rm", delete_uploads, "ID...", 1, INT_MAX, TAKES_NO_MORE},
    {"uploads", list_uploads, "[rm ID...]", 0, 0, TAKES_NO_MORE},
    {"token create", create_token, "[--user NAME]", 0, 0, TAKES_USER},
    {"token list", list_tokens, "", 0, 0, TAKES_NO_MORE},
    {"token revoke", revoke_tokens, "ID...", 1, INT_MAX, TAKES_NO_MORE},
    {"pause", pause_daemon, "", 0, 0, TAKES_NO_MORE},
    {"resume", resume_daemon, "", 0, 0, TAKES_NO_MORE},
    {0},
};
