/* GET /v1/jobs/ID/files/NAME and /v1/uploads/ID */
#include "protocol/base/json_text.h"
#include "protocol/base/text.h"
#include "protocol/job/sweep.h"
#include "protocol/kinds/kinds.h"
#include "server/api/handlers.h"
#include "server/api/rows.h"
#include "server/base/job_state.h"
#include "server/http/range.h"
#include "server/http/reply.h"
#include "server/store/records.h"
#include "server/store/uploads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only a name that the job lists ever becomes part of a path. */
static bool check_listed(const request *self, const json_t *job, failure *why)
{
    const json_t *const files = json_object_get(job, "files");
    const char *names[MAX_OUTPUTS + 1] = {0};
    for (size_t i = 0; i < json_array_size(files) && i < MAX_OUTPUTS; i++) {
        names[i] = json_string_at(json_array_get(files, i), "name");
        if (strcmp(names[i], self->name) == 0) {
            return true;
        }
    }
    const char *const state = json_string_at(job, "state");
    if (names[0] == NULL && job_state_named(state) != JOB_DONE) {
        return fail(why, FAIL_NOT_FOUND, NULL, "job %" PRId64 " has no files: its state is %s", self->id,
                    state);
    }
    if (names[0] == NULL) {
        return fail(why, FAIL_NOT_FOUND, NULL, "job %" PRId64 " wrote no files", self->id);
    }
    return fail(why, FAIL_NOT_FOUND, NULL, "job %" PRId64 " has no file \"%.60s\"; ask for %s", self->id,
                self->name, phrase_of_choices(names).text);
}

/* Takes the descriptor. */
static void reply_with_range(request *self, int file, uint64_t size, const char *media_type)
{
    const byte_range range = range_read(request_header(self, MHD_HTTP_HEADER_RANGE), size);
    if (range.type == RANGE_UNSATISFIABLE) {
        close(file);
        refuse(self, FAIL_RANGE, "the file has only %" PRIu64 " bytes", size);
        reply_header(self, MHD_HTTP_HEADER_CONTENT_RANGE, "bytes */%" PRIu64, size);
        return;
    }
    reply_response(self, range.type == RANGE_PART ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK,
                   MHD_create_response_from_fd_at_offset64(range.length, file, range.first));
    reply_header(self, MHD_HTTP_HEADER_CONTENT_TYPE, "%s", media_type);
    reply_header(self, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    if (range.type == RANGE_PART) {
        reply_header(self, MHD_HTTP_HEADER_CONTENT_RANGE, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                     range.first, range.first + range.length - 1, size);
    }
}

/* Takes `path`. */
static void reply_with_file(request *self, char *path, const char *media_type)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0) {
        reply_with_range(self, file, (uint64_t)status.st_size, media_type);
    } else {
        failure why;
        fail_errno(&why, "cannot read the file");
        reply_problem(self, &why);
        if (file >= 0) {
            close(file);
        }
    }
    free(path);
}

static void on_files_read(void *context, json_t *rows, const failure *error)
{
    request *const self = context;
    const json_t *const job = job_row_or_refuse(self, rows, error);
    failure why;
    if (job == NULL) {
        return;
    }
    if (!check_listed(self, job, &why)) {
        reply_problem(self, &why);
        return;
    }
    const output_kind *const outputs = json_integer_at(job, "children") > 0
                                           ? SWEEP_OUTPUTS
                                           : kind_named(json_string_at(job, "kind"))->outputs;
    reply_with_file(
        self, folders_output(self->api->folders, self->id, json_integer_at(job, "attempts"), self->name),
        outputs[output_named(outputs, self->name)].media_type);
}

void handle_get_file(request *self)
{
    records_get_files(self->api->store, self->id, (store_listener){on_files_read, self});
}

static void on_upload_found(void *context, json_t *rows, const failure *error)
{
    request *const self = context;
    const json_t *const row = row_or_refuse(self, "upload", rows, error);
    failure why;
    if (row == NULL) {
        return;
    }
    if (!caller_check(&self->caller, json_string_at(row, "user"), "upload", self->id, &why)) {
        reply_problem(self, &why);
        return;
    }
    /* It may hold anything, so a browser must not show it as a page of this site. */
    reply_with_file(self, folders_upload(self->api->folders, self->id), "application/octet-stream");
}

void handle_get_upload(request *self)
{
    uploads_find(self->api->store, self->id, (store_listener){on_upload_found, self});
}
