#include "gpu/device/allowance.h"

/* Estimates leave out the buffers that every job has, and a small job should not have to ask for those. */
static const int64_t MEMORY_MARGIN = 1 << 20;

allowance allowance_of(resource type, int64_t reserved, resource_asker *ask, void *context)
{
    return (allowance){.type = type,
                       .reserved = reserved,
                       .margin = type == RESOURCE_DISK ? 0 : MEMORY_MARGIN,
                       .ask = ask,
                       .context = context,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
}

static bool reserve(allowance *self, int64_t bytes, failure *why)
{
    if (self->ask == NULL || bytes <= self->reserved) {
        return true;
    }
    const resource_grant grant = self->ask(self->context, (resource_request){self->type, bytes});
    if (grant.bytes < bytes) {
        *why = grant.refusal;
        return false;
    }
    self->reserved = grant.bytes;
    return true;
}

bool allowance_take(allowance *self, int64_t bytes, failure *why)
{
    pthread_mutex_lock(&self->lock);
    const bool is_allowed = reserve(self, self->used + bytes - self->margin, why);
    self->used += is_allowed ? bytes : 0;
    pthread_mutex_unlock(&self->lock);
    return is_allowed;
}

void allowance_give_back(allowance *self, int64_t bytes)
{
    pthread_mutex_lock(&self->lock);
    self->used -= bytes;
    pthread_mutex_unlock(&self->lock);
}
