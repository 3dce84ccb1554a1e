#include "server/http/large_reply.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/http/reply.h"

#include <stdlib.h>

typedef struct {
    request *asked;
    reply_plan plan;
    char *text;
} pending_reply;

static void write_text(void *context)
{
    pending_reply *const self = context;
    self->text =
        self->plan.write != NULL ? self->plan.write(self->plan.source) : json_write(self->plan.source);
    json_decref(self->plan.source);
}

static void send_text(void *context)
{
    pending_reply *const self = context;
    reply_text(self->asked, self->plan.status, self->text);
    if (self->plan.add_headers != NULL) {
        self->plan.add_headers(self->asked);
    }
    free(self);
}

void reply_by_plan(request *self, reply_plan plan)
{
    pending_reply *const pending = must_allocate(sizeof *pending);
    *pending = (pending_reply){self, plan, NULL};
    if (plan.is_large) {
        service_offload_for(self->owner, self->asking.who, POOL_REPLIES, write_text, send_text, pending);
    } else {
        write_text(pending);
        send_text(pending);
    }
}
