#include "server/http/memory.h"

#include "protocol/base/json_text.h"
#include "protocol/base/portable.h"
#include "server/http/auth.h"
#include "server/http/reply.h"

#include <stdlib.h>

enum {
    MAX_UNCOUNTED = 4096, /* less than a connection itself takes, so `max_requests` bounds these */
    MAX_SMALL = 512 << 10,
    MAX_SMALL_PARSING = 8 << 20,

    /* A long string is copied into the parsed spec, the resolved spec, the text of each, and SQLite. */
    COPIES_OF_TEXT = 6,
    BYTES_PER_VALUE = 250,
    MIN_TEXT_PER_VALUE = 2 /* "0," */
};

static budget budget_of(int64_t limit, int64_t user_share, int64_t max_exempt)
{
    return (budget){.limit = greater(limit, 1),
                    .share = greater(user_share, 1),
                    .min_share = greater(user_share / 8, 1),
                    .max_exempt = max_exempt};
}

void request_memory_open(http_context *http)
{
    const int64_t total = http->runtime->settings.request_memory;
    http->budgets[BUDGET_SMALL_TRANSFERS] = budget_of(total / 8, total / 32, INT64_MAX);
    http->budgets[BUDGET_LARGE_TRANSFERS] = budget_of(total / 8 * 3, total / 8, INT64_MAX);
    http->budgets[BUDGET_PARSING] = budget_of(total / 2, total / 16, MAX_SMALL_PARSING);
}

void request_memory_stop(http_context *http)
{
    for (int i = 0; i < BUDGET_COUNT; i++) {
        budget_close(&http->budgets[i]);
    }
}

static void on_decided(void *context, bool is_granted)
{
    request *const self = context;
    self->interrupt = NULL;
    if (auth_refuse_if_revoked(self)) {
        return;
    }
    if (is_granted) {
        self->on_reserved(self);
    } else {
        refuse(self, FAIL_UNAVAILABLE, "the daemon is stopping");
    }
}

static void stop_waiting(void *context)
{
    request *const self = context;
    budget_release(self->parsing.state == CLAIM_WAITING ? &self->parsing : &self->transfer);
    on_decided(self, false);
}

static void acquire(request *self, budget_claim *claim, budget_type type, int64_t bytes,
                    request_handler *then)
{
    *claim = (budget_claim){.source = &self->http->budgets[type],
                            .account = &self->caller.who->accounts[type],
                            .bytes = bytes,
                            .on_decided = on_decided,
                            .context = self};
    self->on_reserved = then;
    self->interrupt = stop_waiting;
    self->interrupt_context = self;
    budget_acquire(claim);
}

void request_reserve(request *self, int64_t bytes, request_handler *then)
{
    budget_release(&self->parsing);
    budget_release(&self->transfer);
    if (bytes <= MAX_UNCOUNTED) {
        then(self);
    } else {
        acquire(self, &self->transfer, bytes <= MAX_SMALL ? BUDGET_SMALL_TRANSFERS : BUDGET_LARGE_TRANSFERS,
                bytes, then);
    }
}

void request_reserve_parsing(request *self, request_handler *then)
{
    const int64_t length = (int64_t)self->body_length;
    budget_adjust(&self->transfer, length); /* a chunked body had its limit reserved */
    if (length <= MAX_UNCOUNTED) {
        then(self);
        return;
    }
    const int64_t max_values = lesser(length / MIN_TEXT_PER_VALUE, JSON_MAX_VALUES);
    acquire(self, &self->parsing, BUDGET_PARSING, COPIES_OF_TEXT * length + BYTES_PER_VALUE * max_values,
            then);
}

void request_drop_body(request *self, size_t reply_bytes)
{
    free(self->body);
    self->body = NULL;
    budget_release(&self->parsing);
    if (reply_bytes > 0) {
        budget_adjust(&self->transfer, (int64_t)reply_bytes);
    } else {
        budget_release(&self->transfer);
    }
}
