#include "server/intake/checker.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/formats/image.h"
#include "server/intake/checker_messages.h"
#include "server/intake/subprocess.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Parsing this much takes about as long as starting a process. */
static const off_t MAX_SMALL_FILE_BYTES = 256 << 10;

/* Well above what any reader takes within its own limits. */
static const int64_t MAX_RESIDENT_BYTES = INT64_C(2) << 30;

static const char GZIP_SIGNATURE[] = "\x1F\x8B";

struct checker {
    const runtime *daemon;
    subprocess process;
    json_t *document;    /* the last that this process was sent */
    json_t *small_files; /* is_small_and_plain by path, so that a sweep opens each once */
};

static bool is_small_and_plain(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SMALL_FILE_BYTES) {
        return false;
    }
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    char start[IMAGE_SIGNATURE_BYTES] = {0};
    const ssize_t length = read(file, start, sizeof start);
    close(file);
    return length >= 0 && memcmp(start, GZIP_SIGNATURE, strlen(GZIP_SIGNATURE)) != 0 &&
           !image_needs_library(start, (size_t)length);
}

bool checker_is_needed(checker *self, const json_t *paths)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)paths, key, value) {
        const char *const path = json_string_value(value);
        if (json_object_get(self->small_files, path) == NULL) {
            json_object_set_new(self->small_files, path, json_boolean(is_small_and_plain(path)));
        }
        if (!json_true_at(self->small_files, path)) {
            return true;
        }
    }
    return false;
}

checker *checker_open(const runtime *daemon)
{
    checker *const self = must_allocate(sizeof *self);
    *self = (checker){.daemon = daemon, .small_files = json_object()};
    return self;
}

void checker_stop(checker *self)
{
    subprocess_stop(&self->process);
    json_decref(self->document);
    self->document = NULL;
}

void checker_close(checker *self)
{
    if (self != NULL) {
        checker_stop(self);
        json_decref(self->small_files);
        free(self);
    }
}

/* Completes a failure of the process itself. Which file caused it is known only if there is just one. */
static void blame_files(const job_spec *spec, failure *why)
{
    if (spec->inputs.count == 1) {
        const char *const key = spec->inputs.named[0].key;
        fail(why, why->code, key, "%s: the process that reads this file %s", key, why->detail);
        blame_outermost(why);
    } else {
        fail(why, why->code, NULL, "the process that reads this job's files %s", why->detail);
    }
}

static bool ensure_started(checker *self, failure *why)
{
    /* This link gives the daemon's own build, even after an upgrade has replaced the file. */
    static const char *const ARGUMENTS[] = {"gpusimd", CHECKER_ARGUMENT, NULL};
    return self->process.pid != 0 || subprocess_start(&self->process, "/proc/self/exe", ARGUMENTS, why);
}

/* Takes the reference to `request`. Returns NULL on any failure, the spec's or the process's. */
static json_t *call(checker *self, const job_spec *spec, json_t *request, failure *why)
{
    const subprocess_limits limits = {self->daemon->settings.max_check_time, MAX_RESIDENT_BYTES,
                                      &self->daemon->stopping};
    json_t *const reply =
        ensure_started(self, why) ? subprocess_call(&self->process, json_incref(request), limits, why) : NULL;
    json_decref(request);
    if (reply == NULL) {
        checker_stop(self);
        blame_files(spec, why);
        return NULL;
    }
    const json_t *const error = json_object_get(reply, "error");
    if (error != NULL) {
        error_decode(error, why);
        json_decref(reply);
        return NULL;
    }
    return reply;
}

json_t *checker_resolve(checker *self, job_spec *spec, seed_field seed, json_t *paths, failure *why)
{
    json_t *const request = json_pack("{s:s, s:o, s:{s:i, s:I}, s:O, s:I}", "type", "resolve", "spec",
                                      delta_encode(self->document, spec->document), "seed", "origin",
                                      (int)seed.origin, "value", (json_int_t)seed.value, "paths", paths,
                                      "max_bytes", (json_int_t)self->daemon->settings.max_upload);
    json_decref(self->document);
    self->document = json_incref(spec->document);
    json_t *const reply = call(self, spec, request, why);
    if (reply == NULL) {
        return NULL;
    }
    estimates_decode(json_object_get(reply, "estimates"), spec);
    json_t *const resolved = delta_decode(spec->document, json_object_get(reply, "spec"));
    json_decref(reply);
    return resolved;
}

bool checker_check_files(checker *self, const job_spec *spec, failure *why)
{
    if (spec->kind->check_files == NULL) {
        return true;
    }
    json_t *const reply = call(self, spec, json_pack("{s:s}", "type", "check_files"), why);
    const bool is_valid = reply != NULL;
    json_decref(reply);
    return is_valid;
}
