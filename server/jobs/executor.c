#include "server/jobs/executor.h"

#include "server/jobs/executor_ops.h"

json_t *executor_describe_devices(const executor *self)
{
    return self->ops->describe_devices(self);
}

bool executor_is_healthy(const executor *self, failure *why)
{
    return self->ops->is_healthy(self, why);
}

const char *executor_missing_gpu(const executor *self)
{
    return self->ops->missing_gpu(self);
}
