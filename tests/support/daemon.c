#include "tests/support/daemon.h"

#include "tests/support/skipping.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    MAX_FLAGS = 32
};

static process running;
static int port;

/* Linux gives a bound port to nobody else, even between a daemon's stop and its next start. */
static int reserve_port(void)
{
    const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(holder, (struct sockaddr *)&address, size) != 0 ||
        getsockname(holder, (struct sockaddr *)&address, &size) != 0) {
        give_up("cannot reserve a port");
    }
    return ntohs(address.sin_port);
}

void daemon_start(const char *const *flags)
{
    if (port == 0) {
        port = reserve_port();
    }
    const char *words[MAX_FLAGS] = {"--listen", text_of("127.0.0.1:%d", port), "--state-dir",
                                    daemon_file("")};
    for (int i = 0; flags[i] != NULL; i++) {
        words[4 + i] = flags[i];
    }
    running = process_start(built("gpusimd"), words, NULL);
    /* pause_briefly() adds up waits of the same name, so each start gets its own. */
    const char *const awaited = text_of("the start of daemon %d", running.pid);
    while (strstr(read_whole(running.err_path).bytes, text_of("://127.0.0.1:%d", port)) == NULL) {
        if (process_has_ended(running)) {
            give_up("the daemon did not start:\n%s", process_finish(running).err);
        }
        pause_briefly(awaited);
    }
    setenv("GPUSIM_URL", text_of("http://127.0.0.1:%d", port), true);
}

ending daemon_signal(int signal_number)
{
    kill(running.pid, signal_number);
    return process_finish(running);
}

void daemon_check_gpu(void)
{
    const char *const no_gpu = json_string_value(at(get_status(), "no_gpu"));
    if (no_gpu != NULL) {
        fail_if_gpu_required(no_gpu);
    }
}

void daemon_stop(void)
{
    const ending ended = daemon_signal(SIGTERM);
    if (ended.status != 0) {
        give_up("the daemon ended with status %d:\n%s", ended.status, ended.err);
    }
}

pid_t daemon_pid(void)
{
    return running.pid;
}

int daemon_port(void)
{
    return port;
}

char *daemon_file(const char *relative)
{
    return scratch_path(text_of("state/%s", relative));
}

static void set_up(CURL *curl, const question *asked, const char *route)
{
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, text_of("http://127.0.0.1:%d%s", port, route));
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, asked->socket);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    if (asked->body.bytes != NULL) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)asked->body.length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, asked->body.bytes);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, asked->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY,
                     (long)(asked->method != NULL && strcmp(asked->method, "HEAD") == 0));
}

response ask(question asked, const char *path, ...)
{
    static CURL *curl;
    curl = curl != NULL ? curl : curl_easy_init();
    char route[1024];
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(route, sizeof route, path, arguments);
    va_end(arguments);
    set_up(curl, &asked, route);

    struct curl_slist *headers = NULL;
    for (size_t i = 0; asked.headers != NULL && asked.headers[i] != NULL; i++) {
        headers = curl_slist_append(headers, asked.headers[i]);
    }
    response answer = {0};
    size_t headers_length = 0;
    FILE *const body_out = open_memstream(&answer.body.bytes, &answer.body.length);
    FILE *const headers_out = open_memstream(&answer.headers, &headers_length);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body_out);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, headers_out);
    if (curl_easy_perform(curl) == CURLE_OK) {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    }
    curl_slist_free_all(headers);
    fclose(body_out);
    fclose(headers_out);
    kept(answer.headers);
    answer.json = kept_json(json_loads(kept(answer.body.bytes), 0, NULL));
    return answer;
}

char *header_of(response answer, const char *name)
{
    const char *const label = text_of("\n%s: ", name);
    const char *const found = strcasestr(answer.headers, label);
    const char *const value = found != NULL ? found + strlen(label) : "";
    return text_of("%.*s", (int)strcspn(value, "\r"), value);
}

static response require_success(response answer)
{
    if (answer.status < 200 || answer.status > 299) {
        give_up("status %ld: %s\nThe daemon's log:\n%s", answer.status, answer.body.bytes,
                read_whole(running.err_path).bytes);
    }
    return answer;
}

json_t *get_status(void)
{
    return require_success(ask((question){0}, "/status")).json;
}

json_t *get_job(int64_t id)
{
    return require_success(ask((question){0}, "/v1/jobs/%" PRId64, id)).json;
}

blob get_file(int64_t id, const char *name)
{
    return require_success(ask((question){0}, "/v1/jobs/%" PRId64 "/files/%s", id, name)).body;
}

int64_t upload(blob content)
{
    return integer_at(require_success(ask((question){.body = content}, "/v1/uploads")).json, "upload");
}

static json_t *post_spec(const char *spec, int seconds)
{
    return require_success(
               ask((question){.body = blob_of(json_text_of("%s", spec))}, "/v1/jobs?wait=%d", seconds))
        .json;
}

int64_t submit(const char *spec)
{
    return integer_at(post_spec(spec, 0), "id");
}

static json_t *ended(json_t *job)
{
    string_at(job, "finished_at");
    return job;
}

json_t *run_to_end(const char *spec)
{
    return ended(post_spec(spec, 600));
}

json_t *await_end(int64_t id)
{
    return ended(require_success(ask((question){0}, "/v1/jobs/%" PRId64 "?wait=100", id)).json);
}

json_t *await_progress(int64_t id)
{
    json_t *job = NULL;
    while (number_at(job = get_job(id), "progress") == 0) {
        pause_briefly("a job's progress");
    }
    return job;
}

json_t *cancel(int64_t id)
{
    return require_success(ask((question){.body = blob_of("")}, "/v1/jobs/%" PRId64 "/cancel", id)).json;
}
