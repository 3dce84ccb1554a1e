#include "server/executors/local/reservation.h"

#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "server/jobs/attempt.h"

enum {
    MIN_RETRY_DIVISOR = 16 /* a job that has run out asks next for at least this fraction of its device */
};

static int64_t memory_limit(const job *self, resource type)
{
    const worker_pool *const pool = local_executor_of(self)->pool;
    return type == RESOURCE_HOST_MEMORY
               ? scheduler_host_memory(pool->loads, pool->size)
               : scheduler_largest_memory(pool->loads, pool->size, self->entry.share->type);
}

resource_grant reservation_grow(job *self, resource_request request)
{
    const worker_pool *const pool = local_executor_of(self)->pool;
    device_load *const load = worker_of(self)->load;
    const bool is_host = request.type == RESOURCE_HOST_MEMORY;
    const int64_t held = is_host ? self->entry.host_bytes : self->entry.reserved_bytes;
    const int64_t spare = is_host
                              ? scheduler_spare_host_memory(pool->loads, pool->size)
                              : scheduler_spare_memory(pool->loads, pool->size, (int)(load - pool->loads));
    const int64_t lacking = greater(request.bytes - held, 0);
    resource_grant grant = {.bytes = held};
    if (lacking > spare) {
        const bool is_gpu = !is_host && load->type == BACKEND_CUDA;
        fail(&grant.refusal, FAIL_OUT_OF_MEMORY, NULL,
             "the job came to need at least %s of memory, and %s offers %s",
             phrase_of_bytes((double)request.bytes).text, is_gpu ? "the largest GPU" : "the host",
             phrase_of_bytes((double)memory_limit(self, request.type)).text);
        return grant;
    }
    /* A little more, so that a job which grows slowly seldom asks. */
    const int64_t added = lacking + lesser(request.bytes, spare - lacking) / 4;
    scheduler_grow(load, self->slot, is_host ? 0 : added, is_host ? added : 0);
    grant.bytes += added;
    return grant;
}

/* It may go on growing, so it waits for twice as much, unless other programs hold that. */
static bool retry_after_refusal(job *self, resource_request refused)
{
    const int64_t limit = memory_limit(self, refused.type);
    if (limit != 0 && refused.bytes > limit) {
        return false;
    }
    device_load *const load = worker_of(self)->load;
    if (refused.type == RESOURCE_HOST_MEMORY) {
        const int64_t wanted = greater(refused.bytes, lesser(2 * refused.bytes, limit));
        scheduler_grow(load, self->slot, 0, wanted - self->entry.host_bytes);
    } else {
        self->entry.memory_bytes = greater(refused.bytes, lesser(2 * refused.bytes, load->memory_available));
    }
    attempt_requeue(self, 0, "it outgrew its memory");
    return true;
}

/* The job kept within its reservation. It first tries what other programs leave free, then the whole device.
 */
static bool retry_after_failed_allocation(job *self)
{
    const device_load *const load = worker_of(self)->load;
    const int64_t had = self->entry.memory_bytes;
    if (lesser(had, load->memory_available) >= load->memory_limit) {
        return false;
    }
    if (had <= load->memory_available) {
        const int64_t wanted = greater(2 * had, load->memory_limit / MIN_RETRY_DIVISOR);
        const bool had_nearly_all = had >= load->memory_available / 8 * 7;
        self->entry.memory_bytes =
            lesser(wanted, had_nearly_all ? load->memory_limit : load->memory_available);
    }
    attempt_requeue(self, 0, "it ran out of memory");
    return true;
}

bool reservation_retry_with_more(job *self, const json_t *refused)
{
    return refused != NULL ? retry_after_refusal(self, resource_request_from_json(refused))
                           : retry_after_failed_allocation(self);
}
