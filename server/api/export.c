/* GET /v1/jobs/ID/export. The clients fetch the files that it lists, and the job's own. */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/api/handlers.h"
#include "server/api/job_reply.h"
#include "server/api/portable_spec.h"
#include "server/http/reply.h"
#include "server/jobs/layers.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    request *req;
    json_t *row;
    char *text; /* NULL on failure */
    failure why;
} export_task;

static void write_export(void *context)
{
    export_task *const self = context;
    const char *const base_text = json_string_at(self->row, "base");
    json_t *const base = base_text != NULL ? json_loads(base_text, 0, NULL) : NULL;
    json_t *const recorded = layer_parse_above(base, json_string_at(self->row, "spec"));
    json_t *const portable =
        portable_spec(recorded, json_string_at(self->row, "submitted") != NULL, &self->why);
    self->text = portable != NULL ? json_write(portable) : NULL;
    json_decref(portable);
    json_decref(recorded);
    json_decref(base);
}

static void on_written(void *context)
{
    export_task *const self = context;
    if (self->text != NULL) {
        reply_text(self->req, MHD_HTTP_OK, self->text);
    } else {
        reply_problem(self->req, &self->why);
    }
    json_decref(self->row);
    free(self);
}

static void on_row(request *req, json_t *row)
{
    if (json_integer_at(row, "finished_at") == 0) {
        refuse(req, FAIL_CONFLICT, "job %" PRId64 " has not ended, so it cannot be exported yet", req->id);
        return;
    }
    export_task *const self = must_allocate(sizeof *self);
    *self = (export_task){.req = req, .row = json_incref(row)};
    runtime_offload_for(req->api->runtime, req->caller.who->number, POOL_REPLIES, write_export, on_written,
                        self);
}

void handle_export(request *self)
{
    read_job_row(self, on_row);
}
