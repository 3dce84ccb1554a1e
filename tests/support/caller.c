#include "tests/support/caller.h"

#include "protocol/base/memory.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct caller {
    CURL *curl;
    json_t *document;
};

typedef struct {
    parallel_task *task;
    void *context;
    _Atomic int64_t next;
    _Atomic int64_t done;
} task_pool;

typedef struct {
    task_pool *shared;
    caller *client;
    pthread_t thread;
} pool_thread;

caller *caller_open(const char *token)
{
    caller *const self = must_allocate(sizeof *self);
    self->curl = curl_easy_init();
    curl_easy_setopt(self->curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(self->curl, CURLOPT_NOSIGNAL, 1L);
    if (token != NULL) {
        curl_easy_setopt(self->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(self->curl, CURLOPT_XOAUTH2_BEARER, token);
    }
    return self;
}

void caller_close(caller *self)
{
    curl_easy_cleanup(self->curl);
    json_decref(self->document);
    free(self);
}

/* Returns a copy to be freed after the request, or NULL: a large body with no ' is sent from where it is. */
static char *set_body(CURL *curl, const char *body)
{
    if (body == NULL) {
        curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
        return NULL;
    }
    char *const copy = strchr(body, '\'') != NULL ? must_copy(body) : NULL;
    for (char *quote = copy; quote != NULL && (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, copy != NULL ? copy : body);
    return copy;
}

const json_t *caller_ask(caller *self, const char *method, const char *body, const char *path, ...)
{
    char url[1024];
    const int origin = snprintf(url, sizeof url, "http://127.0.0.1:%d", daemon_port());
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(url + origin, sizeof url - (size_t)origin, path, arguments);
    va_end(arguments);

    blob reply = {0};
    FILE *const out = open_memstream(&reply.bytes, &reply.length);
    char *const copy = set_body(self->curl, body);
    curl_easy_setopt(self->curl, CURLOPT_URL, url);
    curl_easy_setopt(self->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, out);
    const CURLcode code = curl_easy_perform(self->curl);
    fclose(out);
    free(copy);

    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    if (code != CURLE_OK || status > 299) {
        give_up("%s %s: status %ld, %s", method, url, status,
                code != CURLE_OK ? curl_easy_strerror(code) : reply.bytes);
    }
    json_decref(self->document);
    self->document = json_loadb(reply.bytes, reply.length, 0, NULL);
    free(reply.bytes);
    return self->document;
}

static void *take_tasks(void *context)
{
    const pool_thread *const self = context;
    task_pool *const shared = self->shared;
    while (shared->task(self->client, shared->next++, shared->context)) {
        shared->done++;
    }
    return NULL;
}

int64_t run_in_parallel(int callers, parallel_task *task, void *context)
{
    return run_in_parallel_as(NULL, callers, task, context);
}

int64_t run_in_parallel_as(const char *token, int callers, parallel_task *task, void *context)
{
    task_pool shared = {.task = task, .context = context};
    pool_thread *const pool_threads = must_allocate((size_t)callers * sizeof *pool_threads);
    for (int i = 0; i < callers; i++) {
        pool_threads[i] = (pool_thread){.shared = &shared, .client = caller_open(token)};
        if (pthread_create(&pool_threads[i].thread, NULL, take_tasks, &pool_threads[i]) != 0) {
            give_up("cannot start a thread");
        }
    }
    for (int i = 0; i < callers; i++) {
        pthread_join(pool_threads[i].thread, NULL);
        caller_close(pool_threads[i].client);
    }
    free(pool_threads);
    return shared.done;
}
