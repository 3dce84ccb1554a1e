#include "server/store/store.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/base/runtime.h"
#include "server/store/database.h"
#include "server/store/database_copy.h"
#include "server/store/reserve.h"
#include "server/store/vacuum.h"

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
    char *copy_path; /* for store_copy, whose batch has no statements */
    store_listener listener;
    json_t *rows; /* NULL until it has run */
    failure why;
    STAILQ_ENTRY(store_batch) link;
};

typedef STAILQ_HEAD(batch_list, store_batch) batch_list;

struct store {
    database *db; /* these four belong to the store's thread */
    reserve reserve;
    vacuum vacuum;
    database_copy *copy;
    pthread_t thread;
    uv_async_t completed;
    size_t in_flight; /* these two belong to the event loop */
    failure error;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t has_work;
    batch_list sent;
    batch_list bulk;
    batch_list copies;
    batch_list ended;
    bool may_shrink;
    bool closing;
};

static bool run_statement(database *db, const statement *one, store_batch *batch)
{
    const size_t rows_before = json_array_size(batch->rows);
    if (!database_run(db, one->sql, one->arguments, batch->rows, &batch->why)) {
        return false;
    }
    const json_t *const violation = one->guard != FAIL_NONE ? json_array_get(batch->rows, rows_before) : NULL;
    return violation == NULL ||
           fail(&batch->why, one->guard, NULL, "%s", json_string_at(violation, "detail"));
}

static bool run_statements(database *db, store_batch *batch)
{
    json_decref(batch->rows); /* from an attempt that was rolled back */
    batch->rows = json_array();
    for (size_t i = 0; i < batch->count; i++) {
        if (!run_statement(db, &batch->statements[i], batch)) {
            return false;
        }
    }
    return true;
}

/* A batch that fails is rolled back alone. Returns whether the transaction can go on. */
static bool write_one(database *db, store_batch *batch, failure *why)
{
    if (!database_run(db, "SAVEPOINT batch", NULL, NULL, why)) {
        return false;
    }
    if (!run_statements(db, batch)) {
        *why = batch->why;
        if (!database_in_transaction(db) || database_is_full(db) ||
            !database_run(db, "ROLLBACK TO batch", NULL, NULL, why)) {
            return false;
        }
    }
    return database_run(db, "RELEASE batch", NULL, NULL, why);
}

static bool is_pending_write(const store_batch *batch)
{
    return batch->mode != STORE_READ && batch->why.code == FAIL_NONE;
}

/* Writes the batches that have not failed yet. If it returns false, none has taken effect. */
static bool write_together(database *db, batch_list *group, bool durable, failure *why)
{
    bool ok = database_begin(db, durable, why);
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        ok = ok && (!is_pending_write(batch) || write_one(db, batch, why));
    }
    if (ok && database_commit(db, why)) {
        return true;
    }
    if (database_in_transaction(db)) {
        database_run(db, "ROLLBACK", NULL, NULL, &(failure){0});
    }
    return false;
}

/* Fails the writes whose mode is below `spared`, and resets the others for a retry. */
static void fail_below(batch_list *group, store_mode spared, const failure *why)
{
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        if (batch->mode != STORE_READ) {
            batch->why = batch->mode < spared ? *why : (failure){0};
        }
    }
}

static void write_group(store *self, batch_list *group, store_mode max_mode)
{
    failure why;
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        if (batch->mode == STORE_DURABLE && !reserve_acquire(&self->reserve, &why) &&
            !vacuum_has_free_pages(&self->vacuum)) {
            batch->why = why;
        }
    }
    if (write_together(self->db, group, max_mode >= STORE_DURABLE, &why)) {
        return;
    }
    fail_below(group, STORE_VITAL, &why);
    reserve_release(&self->reserve);
    database_checkpoint(self->db);
    if (max_mode == STORE_VITAL && !write_together(self->db, group, true, &why)) {
        fail_below(group, STORE_VITAL + 1, &why);
    }
}

/* Reads come after the commit, so that they see nothing uncommitted and work when the disk is full. */
static void run_group(store *self, batch_list *group)
{
    store_mode max_mode = STORE_READ;
    store_batch *batch = NULL;
    STAILQ_FOREACH (batch, group, link) {
        max_mode = batch->mode > max_mode ? batch->mode : max_mode;
    }
    if (max_mode != STORE_READ) {
        write_group(self, group, max_mode);
    }
    STAILQ_FOREACH (batch, group, link) {
        if (batch->mode == STORE_READ) {
            run_statements(self->db, batch);
        }
    }
}

/* This and the next two are called with the lock held, and release it while they work. */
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
    uv_async_send(&self->completed);
}

static void run_vacuum_step(store *self)
{
    self->may_shrink = false;
    pthread_mutex_unlock(&self->lock);
    const bool has_more = vacuum_step(&self->vacuum);
    pthread_mutex_lock(&self->lock);
    self->may_shrink = self->may_shrink || has_more;
}

static void run_copy_step(store *self)
{
    store_batch *const batch = STAILQ_FIRST(&self->copies);
    pthread_mutex_unlock(&self->lock);
    if (self->copy == NULL) {
        self->copy = database_copy_begin(self->db, batch->copy_path, &batch->why);
    }
    if (self->copy != NULL && !database_copy_step(self->copy)) {
        database_copy_end(self->copy, &batch->why);
        self->copy = NULL;
    }
    pthread_mutex_lock(&self->lock);
    if (self->copy == NULL) {
        STAILQ_REMOVE_HEAD(&self->copies, link);
        STAILQ_INSERT_TAIL(&self->ended, batch, link);
        uv_async_send(&self->completed);
    }
}

static void *serve_batches(void *context)
{
    store *const self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (!STAILQ_EMPTY(&self->copies)) {
            run_copy_step(self);
        } else if (self->may_shrink) {
            run_vacuum_step(self);
        }
        if (!STAILQ_EMPTY(&self->sent) || !STAILQ_EMPTY(&self->bulk)) {
            serve_group(self);
        } else if (!self->may_shrink && STAILQ_EMPTY(&self->copies) && !self->closing) {
            pthread_cond_wait(&self->has_work, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void complete_batch(store_batch *batch)
{
    const bool failed = batch->why.code != FAIL_NONE;
    const bool is_first_error = batch->owner->error.code == FAIL_NONE;
    batch->owner->in_flight--;
    const bool has_store_failed = batch->why.code == FAIL_STORAGE && batch->copy_path == NULL;
    if (has_store_failed || (!failed && batch->mode == STORE_DURABLE)) {
        batch->owner->error = batch->why;
    }
    if (batch->listener.callback != NULL) {
        batch->listener.callback(batch->listener.context, failed ? NULL : batch->rows, &batch->why);
    } else if (failed && is_first_error) {
        log_line("%s", batch->why.detail);
    }
    for (size_t i = 0; i < batch->count; i++) {
        json_decref(batch->statements[i].arguments);
    }
    json_decref(batch->rows);
    free(batch->copy_path);
    free(batch->statements);
    free(batch);
}

static void on_completed(uv_async_t *handle)
{
    store *const self = handle->data;
    pthread_mutex_lock(&self->lock);
    store_batch *batch = STAILQ_FIRST(&self->ended);
    STAILQ_INIT(&self->ended);
    pthread_mutex_unlock(&self->lock);
    while (batch != NULL) {
        store_batch *const next = STAILQ_NEXT(batch, link);
        complete_batch(batch);
        batch = next;
    }
}

/* On a full disk, a migration needs the reserve. */
static database *open_database(const char *path, reserve *room, failure *why)
{
    database *const db = database_open(path, why);
    if (db != NULL || why->code != FAIL_STORAGE) {
        return db;
    }
    reserve_release(room);
    return database_open(path, why);
}

store *store_open(uv_loop_t *loop, const char *path, failure *why)
{
    reserve room = {.path = must_format("%s-reserve", path)};
    database *const db = open_database(path, &room, why);
    if (db == NULL) {
        free(room.path);
        return NULL;
    }
    store *const self = must_allocate(sizeof *self);
    *self = (store){.db = db,
                    .reserve = room,
                    .vacuum = {db, &self->reserve},
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .has_work = PTHREAD_COND_INITIALIZER};
    vacuum_open(&self->vacuum);
    reserve_acquire(&self->reserve, &self->error);
    STAILQ_INIT(&self->sent);
    STAILQ_INIT(&self->bulk);
    STAILQ_INIT(&self->copies);
    STAILQ_INIT(&self->ended);
    if (pthread_create(&self->thread, NULL, serve_batches, self) != 0) {
        fail(why, FAIL_UNAVAILABLE, NULL, "cannot start a thread");
        database_close(db);
        free(self->reserve.path);
        free(self);
        return NULL;
    }
    uv_async_init(loop, &self->completed, on_completed);
    self->completed.data = self;
    return self;
}

void store_close(store *self)
{
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->has_work);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    database_close(self->db);
    free(self->reserve.path);
    close_and_free(&self->completed);
}

bool store_is_busy(const store *self)
{
    return self->in_flight > 0;
}

const char *store_error(const store *self)
{
    return self->error.code != FAIL_NONE ? self->error.detail : NULL;
}

void store_retry_if_full(store *self)
{
    if (self->error.code != FAIL_NONE) {
        store_shrink(self);
        store_send(store_begin(self, STORE_DURABLE), (store_listener){0});
    }
}

void store_shrink(store *self)
{
    pthread_mutex_lock(&self->lock);
    self->may_shrink = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->has_work);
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

static void send_to(batch_list *list, store_batch *batch, store_listener listener)
{
    store *const self = batch->owner;
    batch->listener = listener;
    self->in_flight++;
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(list, batch, link);
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->has_work);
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

void store_copy(store *self, const char *path, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    batch->copy_path = must_copy(path);
    batch->rows = json_array();
    send_to(&self->copies, batch, listener);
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
    uv_loop_t *const loop = batch->owner->completed.loop;
    awaited_batch awaited = {.why = why};
    store_send(batch, (store_listener){on_awaited, &awaited});
    while (!awaited.ended) {
        uv_run(loop, UV_RUN_ONCE);
    }
    return awaited.rows;
}
