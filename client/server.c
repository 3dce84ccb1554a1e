#include "client/server.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char SYSTEM_SOCKET[] = "/run/gpusimd/gpusimd.sock";
static const char UNIX_SCHEME[] = "unix:";
static const long CONNECT_SECONDS = 10;

struct server {
    CURL *curl;
    char *name; /* as the user knows it */
    char *base; /* what a path is appended to */
    char *authorization;
    char *no_proxy;
    const char *certificates; /* or NULL for the system's */
    bool prints_refusals;
    bool has_answered;
};

typedef struct {
    CURL *curl;
    const request *options;
    FILE *text;
    int write_error;
    long long downloaded;
    char explanation[CURL_ERROR_SIZE];
} transfer;

static const char *environment(const char *name)
{
    const char *const value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

static char *find_url(const char *url)
{
    const char *const given = url != NULL ? url : environment("GPUSIM_URL");
    if (given != NULL) {
        return must_copy(given);
    }
    if (access(SYSTEM_SOCKET, F_OK) == 0) {
        return must_format("%s%s", UNIX_SCHEME, SYSTEM_SOCKET);
    }
    return must_copy("http://127.0.0.1:8750");
}

static char *find_authorization(void)
{
    char token[512] = "";
    if (environment("GPUSIM_TOKEN") != NULL) {
        sscanf(environment("GPUSIM_TOKEN"), "%511s", token);
    } else if (environment("HOME") != NULL) {
        char *const path = must_format("%s/.config/gpusim/token", environment("HOME"));
        FILE *const file = fopen(path, "re");
        if (file != NULL) {
            if (fscanf(file, "%511s", token) != 1) {
                print_message("%s holds no token", path);
            }
            fclose(file);
        }
        free(path);
    }
    return token[0] != '\0' ? must_format("Authorization: Bearer %s", token) : NULL;
}

static const char *socket_path(const server *self)
{
    return strncmp(self->name, UNIX_SCHEME, strlen(UNIX_SCHEME)) == 0 ? self->name + strlen(UNIX_SCHEME)
                                                                      : NULL;
}

server *server_open(const char *url, const char *certificates)
{
    server *const self = calloc(1, sizeof *self);
    if (self == NULL || (self->curl = curl_easy_init()) == NULL) {
        quit(EXIT_UNREACHABLE, "cannot start libcurl");
    }
    self->name = find_url(url);
    self->base = must_copy(socket_path(self) != NULL ? "http://localhost" : self->name);
    for (char *end = strchr(self->base, '\0'); end > self->base && end[-1] == '/'; end--) {
        end[-1] = '\0';
    }
    self->authorization = find_authorization();
    self->certificates = certificates != NULL ? certificates : environment("GPUSIM_CACERT");

    /* A site's proxy cannot reach this machine's loopback. */
    const char *const others =
        environment("no_proxy") != NULL ? environment("no_proxy") : environment("NO_PROXY");
    const bool all = others != NULL && strcmp(others, "*") == 0;
    self->no_proxy = must_format("%s%s", all ? "" : "localhost,127.0.0.1,::1,", others != NULL ? others : "");
    return self;
}

void server_close(server *self)
{
    curl_easy_cleanup(self->curl);
    free(self->name);
    free(self->base);
    free(self->authorization);
    free(self->no_proxy);
    free(self);
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *context)
{
    transfer *const self = context;
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    const bool is_download = status < 300 && self->options->download != NULL;
    const size_t written = fwrite(bytes, size, count, is_download ? self->options->download : self->text);
    self->downloaded += is_download ? (long long)written : 0;
    self->write_error = written < count ? errno : 0;
    return written;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_get;
    (void)got;
    (void)to_send;
    (void)sent;
    const transfer *const self = context;
    return self->options->abort_flag != NULL && *self->options->abort_flag;
}

static void set_body(CURL *curl, const request *options)
{
    struct stat status;
    if (options->upload != NULL) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_READDATA, options->upload);
        if (fstat(fileno(options->upload), &status) == 0 && S_ISREG(status.st_mode)) {
            curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE,
                             (curl_off_t)(status.st_size - ftello(options->upload)));
        }
    } else if (options->body != NULL) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, options->body);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, options->method);
}

static struct curl_slist *headers_of(const server *self, const request *options)
{
    struct curl_slist *headers = NULL;
    if (options->body != NULL) {
        headers = curl_slist_append(headers, "Content-Type: application/json");
    }
    if (self->authorization != NULL) {
        headers = curl_slist_append(headers, self->authorization);
    }
    if (options->idempotency_key != NULL) {
        char *const header = must_format("Idempotency-Key: %s", options->idempotency_key);
        headers = curl_slist_append(headers, header);
        free(header);
    }
    return headers;
}

static CURLcode perform(const server *self, const char *url, transfer *progress)
{
    CURL *const curl = self->curl;
    struct curl_slist *const headers = headers_of(self, progress->options);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket_path(self));
    curl_easy_setopt(curl, CURLOPT_NOPROXY, self->no_proxy);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "gpusimctl/" GPUSIM_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, progress);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)progress->options->resume_from);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, progress->explanation);
    if (self->certificates != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, self->certificates);
    }
    set_body(curl, progress->options);
    const CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    return code;
}

/* Asking again would not help with these. */
static void quit_if_misconfigured(const server *self, CURLcode code, const char *explanation)
{
    if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL) {
        quit(EXIT_REFUSED, "the server must be http://HOST:PORT, https://HOST:PORT or unix:PATH, not \"%s\"",
             self->name);
    }
    if (code == CURLE_SSL_CACERT_BADFILE) {
        quit(EXIT_REFUSED, "cannot read PEM certificates from %s",
             self->certificates != NULL ? self->certificates : "the system's store");
    }
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
        quit(EXIT_UNREACHABLE,
             "cannot trust %s (%s). If your lab made its certificate, get that file from the administrator, "
             "name it with --cacert or $GPUSIM_CACERT, and use the host name that it was made for",
             self->name, explanation);
    }
}

static const char *reason_for_no_reply(const server *self, CURLcode code)
{
    const bool is_plain_tcp =
        socket_path(self) == NULL && strncmp(self->name, "https:", strlen("https:")) != 0;
    return code == CURLE_GOT_NOTHING && is_plain_tcp && !self->has_answered
               ? "it hung up without a reply, as it does if it wants https://"
               : curl_easy_strerror(code);
}

reply server_request(server *self, request options, const char *path, ...)
{
    char route[MAX_ROUTE_BYTES];
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(route, sizeof route, path, arguments);
    va_end(arguments);

    reply answer = {0};
    transfer progress = {
        .curl = self->curl, .options = &options, .text = open_memstream(&answer.text, &answer.length)};
    char *const url = must_format("%s%s", self->base, route);
    const CURLcode code = perform(self, url, &progress);
    free(url);
    fclose(progress.text);
    answer.write_error = progress.write_error;
    answer.downloaded = progress.downloaded;
    self->has_answered = self->has_answered || code == CURLE_OK || answer.downloaded > 0;
    quit_if_misconfigured(self, code, progress.explanation);
    if (code == CURLE_OK) {
        curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &answer.status);
        answer.document = json_loadb(answer.text, answer.length, 0, NULL);
    } else {
        long sent = 0;
        curl_easy_getinfo(self->curl, CURLINFO_REQUEST_SIZE, &sent);
        answer.never_sent = sent == 0;
        snprintf(answer.error, sizeof answer.error, "%s", reason_for_no_reply(self, code));
    }
    if (reply_is_success(&answer) && answer.status != 204 && options.download == NULL &&
        answer.document == NULL) {
        quit(EXIT_UNREACHABLE, "what answers at %s is not gpusimd", self->name);
    }
    return answer;
}

void reply_free(reply *answer)
{
    json_decref(answer->document);
    free(answer->text);
    *answer = (reply){0};
}

bool server_report_refusal(const server *self, const reply *answer)
{
    if (*text_at(answer->document, "detail") == '\0') {
        return false;
    }
    if (self->prints_refusals) {
        fputs(answer->text, stdout);
    }
    print_message("%s", text_at(answer->document, "detail"));
    return true;
}

reply server_require_success(const server *self, reply answer)
{
    if (reply_is_success(&answer)) {
        return answer;
    }
    if (answer.status == 0) {
        quit(EXIT_UNREACHABLE, "cannot reach gpusimd at %s: %s. Start it, or name another with --url",
             self->name, answer.error);
    }
    if (!server_report_refusal(self, &answer)) {
        quit(EXIT_UNREACHABLE, "what answers at %s is not gpusimd: HTTP status %ld", self->name,
             answer.status);
    }
    quit_silently(answer.status == 503 ? EXIT_UNREACHABLE : EXIT_REFUSED);
}

bool server_has_answered(const server *self)
{
    return self->has_answered;
}

void server_print_refusals(server *self)
{
    self->prints_refusals = true;
}

char *server_escape(const server *self, const char *text)
{
    char *const escaped = curl_easy_escape(self->curl, text, 0);
    char *const copy = must_copy(escaped);
    curl_free(escaped);
    return copy;
}
