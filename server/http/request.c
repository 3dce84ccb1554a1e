#include "server/http/request.h"

const char *request_header(const request *self, const char *name)
{
    return MHD_lookup_connection_value(self->mhd, MHD_HEADER_KIND, name);
}

const char *request_query(const request *self, const char *name)
{
    const char *const value = MHD_lookup_connection_value(self->mhd, MHD_GET_ARGUMENT_KIND, name);
    return value != NULL && *value != '\0' ? value : NULL;
}

void request_set_context(request *self, void *context, void (*free_context)(void *context))
{
    if (self->free_context != NULL) {
        self->free_context(self->context);
    }
    self->context = context;
    self->free_context = free_context;
}

void request_suspend(request *self)
{
    self->is_suspended = true;
    self->connection->deadline = 0;
    poller_suspend(self->poller, self->mhd);
}

void request_continue(request *self)
{
    self->is_pending = false;
    if (self->is_suspended) {
        self->is_suspended = false;
        connection_reset_deadline(self->connection);
        poller_resume(self->poller, self->mhd);
    }
}
