/* POST /v1/pause and /v1/resume. The switch is stored, so that a restart does not take the GPUs back. */
#include "server/api/handlers.h"
#include "server/base/log.h"
#include "server/http/reply.h"
#include "server/jobs/queue.h"
#include "server/store/accounts.h"

static void switch_to(request *self, bool is_paused, const json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(self, why);
        return;
    }
    log_line("%s %s the daemon", self->caller.who->name, is_paused ? "paused" : "resumed");
    queue_set_paused(self->api->queue, is_paused);
    reply_json(self, MHD_HTTP_OK, json_pack("{s:s}", "state", status_state(self->api)));
}

static void on_paused(void *context, json_t *rows, const failure *why)
{
    switch_to(context, true, rows, why);
}

static void on_resumed(void *context, json_t *rows, const failure *why)
{
    switch_to(context, false, rows, why);
}

void handle_pause(request *self)
{
    accounts_set_paused(self->api->store, true, (store_listener){on_paused, self});
}

void handle_resume(request *self)
{
    accounts_set_paused(self->api->store, false, (store_listener){on_resumed, self});
}
