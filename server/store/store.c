#include "server/store/store.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/store/database.h"
#include "server/store/reserve.h"
#include "server/store/shrinking.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct {
    const char *sql;
    json_t *arguments;
    failure_code guard; /* FAIL_NONE for a plain statement */
} statement;

struct store_batch {
    store *owner;
    store_mode mode;
    statement *statements;
    size_t count;
    int bulk_rows;
    store_listener listener;
    json_t *rows; /* NULL until it has run */
    failure why;
    STAILQ_ENTRY(store_batch) link;
};

typedef STAILQ_HEAD(batch_list, store_batch) batch_list;

struct store {
    database *data; /* these three are the thread's */
    reserve room;
    shrinker space;
    pthread_t thread;
    uv_async_t answered;
    size_t unanswered; /* these two are the loop's */
    failure trouble;

    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t asked;
    batch_list sent;
    batch_list bulk;
    batch_list ended;
    bool may_shrink;
    bool closing;
};

static bool run_statement(database *data, const statement *one, store_batch *batch)
{
    const size_t rows_before = json_array_size(batch->rows);
    if (!database_run(data, one->sql, one->arguments, batch->rows, &batch->why)) {
        return false;
    }
    const json_t *const objection = one->guard != FAIL_NONE ? json_array_get(batch->rows, rows_before) : NULL;
    return objection == NULL ||
           fail(&batch->why, one->guard, NULL, "%s", json_string_at(objection, "detail"));
}

static bool run_statements(database *data, store_batch *batch)
{
    json_decref(batch->rows); /* of a try that was undone */
    batch->rows = json_array();
    for (size_t i = 0; i < batch->count; i++) {
        if (!run_statement(data, &batch->statements[i], batch)) {
            return false;
        }
    }
    return true;
}

/* A batch that fails is undone alone. Returns whether the transaction can go on. */
static bool write_one(database *data, store_batch *batch, failure *why)
{
    if (!database_run(data, "SAVEPOINT batch", NULL, NULL, why)) {
        return false;
    }
    if (!run_statements(data, batch)) {
        *why = batch->why;
        if (!database_in_transaction(data) || database_is_full(data) ||
            !database_run(data, "ROLLBACK TO batch", NULL, NULL, why)) {
            return false;
        }
    }
    return database_run(data, "RELEASE batch", NULL, NULL, why);
}

static bool is_to_write(const store_batch *batch)
{
    return batch->mode != STORE_READ && batch->why.code == FAIL_NONE;
}

/* Writes the batches that have not failed yet. If it returns false, none has taken effect. */
static bool write_together(database *data, batch_list *group, bool durable, failure *why)
{
    bool sound = database_begin(data, durable, why);
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        sound = sound && (!is_to_write(batch) || write_one(data, batch, why));
    }
    if (sound && database_commit(data, why)) {
        return true;
    }
    if (database_in_transaction(data)) {
        database_run(data, "ROLLBACK", NULL, NULL, &(failure){0});
    }
    return false;
}

/* Fails the writes below a mode, and readies those from it up for another try. */
static void fail_below(batch_list *group, store_mode spared, const failure *why)
{
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        if (batch->mode != STORE_READ) {
            batch->why = batch->mode < spared ? *why : (failure){0};
        }
    }
}

static void write_group(store *self, batch_list *group, store_mode strongest)
{
    failure why;
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        if (batch->mode == STORE_DURABLE && !reserve_take(&self->room, &why) &&
            !shrinker_sees_room_inside(&self->space)) {
            batch->why = why;
        }
    }
    if (write_together(self->data, group, strongest >= STORE_DURABLE, &why)) {
        return;
    }
    fail_below(group, STORE_VITAL, &why);
    reserve_give_up(&self->room);
    database_checkpoint(self->data);
    if (strongest == STORE_VITAL && !write_together(self->data, group, true, &why)) {
        fail_below(group, STORE_VITAL + 1, &why);
    }
}

/* Reads come after the commit, so that they see nothing uncommitted and work when the disk is full. */
static void run_group(store *self, batch_list *group)
{
    store_mode strongest = STORE_READ;
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        strongest = batch->mode > strongest ? batch->mode : strongest;
    }
    if (strongest != STORE_READ) {
        write_group(self, group, strongest);
    }
    STAILQ_FOREACH (batch, group, link) {
        if (batch->mode == STORE_READ) {
            run_statements(self->data, batch);
        }
    }
}

/* This and the next are called with the lock held, and release it while they work. */
static void serve_group(store *self)
{
    batch_list group = STAILQ_HEAD_INITIALIZER(group);
    STAILQ_CONCAT(&group, &self->sent);
    for (int rows = 0; rows < STORE_BULK_ROWS && !STAILQ_EMPTY(&self->bulk);) {
        store_batch *const first = STAILQ_FIRST(&self->bulk);
        STAILQ_REMOVE_HEAD(&self->bulk, link);
        STAILQ_INSERT_TAIL(&group, first, link);
        rows += first->bulk_rows;
    }
    pthread_mutex_unlock(&self->lock);
    run_group(self, &group);
    pthread_mutex_lock(&self->lock);
    STAILQ_CONCAT(&self->ended, &group);
    uv_async_send(&self->answered);
}

static void shrink_a_little(store *self)
{
    self->may_shrink = false;
    pthread_mutex_unlock(&self->lock);
    const bool has_more = shrinker_step(&self->space);
    pthread_mutex_lock(&self->lock);
    self->may_shrink = self->may_shrink || has_more;
}

static void *serve_batches(void *context)
{
    store *const self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (self->may_shrink) {
            shrink_a_little(self);
        }
        if (!STAILQ_EMPTY(&self->sent) || !STAILQ_EMPTY(&self->bulk)) {
            serve_group(self);
        } else if (!self->may_shrink && !self->closing) {
            pthread_cond_wait(&self->asked, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void answer(store_batch *batch)
{
    const bool failed = batch->why.code != FAIL_NONE;
    const bool is_news = batch->owner->trouble.code == FAIL_NONE;
    batch->owner->unanswered--;
    if (batch->why.code == FAIL_STORAGE || (!failed && batch->mode == STORE_DURABLE)) {
        batch->owner->trouble = batch->why;
    }
    if (batch->listener.callback != NULL) {
        batch->listener.callback(batch->listener.context, failed ? NULL : batch->rows, &batch->why);
    } else if (failed && is_news) {
        log_line("%s", batch->why.detail);
    }
    for (size_t i = 0; i < batch->count; i++) {
        json_decref(batch->statements[i].arguments);
    }
    json_decref(batch->rows);
    free(batch->statements);
    free(batch);
}

static void on_answered(uv_async_t *handle)
{
    store *const self = handle->data;
    pthread_mutex_lock(&self->lock);
    store_batch *batch = STAILQ_FIRST(&self->ended);
    STAILQ_INIT(&self->ended);
    pthread_mutex_unlock(&self->lock);
    while (batch != NULL) {
        store_batch *const next = STAILQ_NEXT(batch, link);
        answer(batch);
        batch = next;
    }
}

store *store_open(uv_loop_t *loop, const char *path, failure *why)
{
    database *const data = database_open(path, why);
    if (data == NULL) {
        return NULL;
    }
    store *const self = must_allocate(sizeof *self);
    *self = (store){.data = data,
                    .room.path = must_format("%s-reserve", path),
                    .space = {data, &self->room},
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .asked = PTHREAD_COND_INITIALIZER};
    shrinker_open(&self->space);
    reserve_take(&self->room, &self->trouble);
    STAILQ_INIT(&self->sent);
    STAILQ_INIT(&self->bulk);
    STAILQ_INIT(&self->ended);
    if (pthread_create(&self->thread, NULL, serve_batches, self) != 0) {
        fail(why, FAIL_UNAVAILABLE, NULL, "cannot start a thread");
        database_close(data);
        free(self->room.path);
        free(self);
        return NULL;
    }
    uv_async_init(loop, &self->answered, on_answered);
    self->answered.data = self;
    return self;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void store_close(store *self)
{
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->asked);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    database_close(self->data);
    free(self->room.path);
    uv_close((uv_handle_t *)&self->answered, on_closed);
}

bool store_is_busy(const store *self)
{
    return self->unanswered > 0;
}

const char *store_trouble(const store *self)
{
    return self->trouble.code != FAIL_NONE ? self->trouble.detail : NULL;
}

void store_look_for_room(store *self)
{
    if (self->trouble.code != FAIL_NONE) {
        store_shrink(self);
        store_send(store_begin(self, STORE_DURABLE), (store_listener){0});
    }
}

void store_shrink(store *self)
{
    pthread_mutex_lock(&self->lock);
    self->may_shrink = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->asked);
}

store_batch *store_begin(store *self, store_mode mode)
{
    store_batch *const batch = must_allocate(sizeof *batch);
    batch->owner = self;
    batch->mode = mode;
    return batch;
}

void store_guard(store_batch *batch, failure_code code, const char *sql, json_t *arguments)
{
    batch->statements = must_resize(batch->statements, (batch->count + 1) * sizeof *batch->statements);
    batch->statements[batch->count++] = (statement){sql, arguments, code};
}

void store_add(store_batch *batch, const char *sql, json_t *arguments)
{
    store_guard(batch, FAIL_NONE, sql, arguments);
}

static void send_to(batch_list *line, store_batch *batch, store_listener listener)
{
    store *const self = batch->owner;
    batch->listener = listener;
    self->unanswered++;
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(line, batch, link);
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->asked);
}

void store_send(store_batch *batch, store_listener listener)
{
    send_to(&batch->owner->sent, batch, listener);
}

void store_send_bulk(store_batch *batch, int rows, store_listener listener)
{
    batch->bulk_rows = rows;
    send_to(&batch->owner->bulk, batch, listener);
}

void store_ping(store *self, store_listener listener)
{
    store_send(store_begin(self, STORE_READ), listener);
}

typedef struct {
    bool ended;
    json_t *rows;
    failure *why;
} awaited_batch;

static void on_awaited(void *context, json_t *rows, const failure *why)
{
    awaited_batch *const awaited = context;
    awaited->ended = true;
    awaited->rows = json_incref(rows);
    *awaited->why = *why;
}

json_t *store_send_and_wait(store_batch *batch, failure *why)
{
    uv_loop_t *const loop = batch->owner->answered.loop;
    awaited_batch awaited = {.why = why};
    store_send(batch, (store_listener){on_awaited, &awaited});
    while (!awaited.ended) {
        uv_run(loop, UV_RUN_ONCE);
    }
    return awaited.rows;
}
