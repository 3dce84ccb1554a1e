#include "server/store/database.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/log.h"
#include "server/store/schema.h"
#include "server/store/sql_functions.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    GROWTH_BYTES = 256 << 10,
    PAGES_PER_CHECKPOINT = 1000 /* SQLite's default */
};

struct database {
    sqlite3 *connection;
    bool is_durable;
    int64_t page_bytes;
    int64_t overflow_bytes;  /* the database's size, if its file could not grow to that; else 0 */
    sqlite3_stmt **prepared; /* every statement used so far, of which the program has a few dozen */
    size_t prepared_count;
};

static bool fail_sqlite(const database *self, failure *why)
{
    return fail(why, FAIL_STORAGE, NULL, "the job store: %s", sqlite3_errmsg(self->connection));
}

bool database_run_script(database *self, const char *sql, failure *why)
{
    return sqlite3_exec(self->connection, sql, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(self, why);
}

static sqlite3_stmt *prepare(database *self, const char *sql)
{
    for (size_t i = 0; i < self->prepared_count; i++) {
        if (strcmp(sqlite3_sql(self->prepared[i]), sql) == 0) {
            return self->prepared[i];
        }
    }
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v3(self->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK) {
        return NULL;
    }
    self->prepared = must_resize(self->prepared, (self->prepared_count + 1) * sizeof(sqlite3_stmt *));
    self->prepared[self->prepared_count++] = statement;
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int place, const json_t *value)
{
    switch (json_typeof(value)) {
    case JSON_NULL:
        return sqlite3_bind_null(statement, place);
    case JSON_INTEGER:
        return sqlite3_bind_int64(statement, place, json_integer_value(value));
    case JSON_REAL:
        return sqlite3_bind_double(statement, place, json_real_value(value));
    case JSON_STRING:
        return sqlite3_bind_text(statement, place, json_string_value(value), -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_text(statement, place, json_write(value), -1, free);
    }
}

static json_t *column_value(sqlite3_stmt *statement, int column)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(statement, column));
    default:
        break;
    }
    const char *const text = (const char *)sqlite3_column_text(statement, column);
    const char *const declared = sqlite3_column_decltype(statement, column);
    const bool is_json = declared != NULL && strcmp(declared, "JSON TEXT") == 0;
    return is_json ? json_loads(text, 0, NULL) : json_string_nocheck(text);
}

static json_t *row_of(sqlite3_stmt *statement)
{
    json_t *const row = json_object();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        json_object_set_new(row, sqlite3_column_name(statement, column), column_value(statement, column));
    }
    return row;
}

bool database_run(database *self, const char *sql, const json_t *arguments, json_t *rows, failure *why)
{
    sqlite3_stmt *const statement = prepare(self, sql);
    if (statement == NULL) {
        return fail_sqlite(self, why);
    }
    int status = SQLITE_OK;
    for (int i = 0; i < sqlite3_bind_parameter_count(statement) && status == SQLITE_OK; i++) {
        const json_t *const argument = json_array_get(arguments, (size_t)i);
        status = argument != NULL ? bind_value(statement, i + 1, argument) : SQLITE_RANGE;
    }
    while (status == SQLITE_OK || status == SQLITE_ROW) {
        status = sqlite3_step(statement);
        if (status == SQLITE_ROW && rows != NULL) {
            json_array_append_new(rows, row_of(statement));
        }
    }
    const bool ran = status == SQLITE_DONE || fail_sqlite(self, why);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return ran;
}

bool database_begin(database *self, bool durable, failure *why)
{
    /* This pragma acts when it is compiled, so it cannot be a prepared statement. */
    if (durable != self->is_durable &&
        !database_run_script(self, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
                             why)) {
        return false;
    }
    self->is_durable = durable;
    return database_run(self, "BEGIN IMMEDIATE", NULL, NULL, why);
}

static int64_t number_from(database *self, const char *pragma)
{
    sqlite3_stmt *const statement = prepare(self, pragma);
    const int64_t number = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return number;
}

int64_t database_size(database *self)
{
    return self->page_bytes * number_from(self, "PRAGMA page_count");
}

bool database_disk_has_room(const database *self, int64_t bytes)
{
    struct statvfs disk;
    const bool is_known =
        statvfs(sqlite3_db_filename(self->connection, "main"), &disk) == 0 && disk.f_blocks > 0;
    return !is_known || (double)disk.f_bavail * (double)disk.f_frsize >= (double)bytes;
}

/* The free space is looked at first, since an allocation that fails may keep all that it got. */
static bool grow_file_to(database *self, sqlite3_int64 bytes)
{
    struct stat file;
    if (stat(sqlite3_db_filename(self->connection, "main"), &file) != 0) {
        return false;
    }
    if (file.st_size >= bytes) {
        return true;
    }
    return database_disk_has_room(self, bytes - file.st_size) &&
           sqlite3_file_control(self->connection, "main", SQLITE_FCNTL_SIZE_HINT, &bytes) == SQLITE_OK;
}

/* A checkpoint that cannot finish would use up the disk's last room, which deleting needs for the log. */
static void set_overflow(database *self, int64_t bytes)
{
    self->overflow_bytes = bytes;
    sqlite3_wal_autocheckpoint(self->connection, bytes == 0 ? PAGES_PER_CHECKPOINT : 0);
    sqlite3_db_config(self->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, bytes != 0, NULL);
}

/* 0.1.0 may have left more in the log than the file has room for. */
static bool make_room_for_log(database *self)
{
    const int64_t bytes = database_size(self);
    set_overflow(self, grow_file_to(self, bytes) ? 0 : bytes);
    return self->overflow_bytes == 0;
}

/*
 * A commit writes only to the log, which is reused only once its pages are in the file. If the file could not
 * grow for them, the log would fill the disk, and then not even a deletion could be written.
 */
bool database_commit(database *self, failure *why)
{
    const int64_t bytes = database_size(self);
    if (grow_file_to(self, bytes)) {
        set_overflow(self, 0);
    } else if (bytes > self->overflow_bytes) {
        return fail(why, FAIL_STORAGE, NULL, "the job store: %s", sqlite3_errstr(SQLITE_FULL));
    }
    return database_run(self, "COMMIT", NULL, NULL, why);
}

bool database_checkpoint(database *self)
{
    return make_room_for_log(self) &&
           sqlite3_wal_checkpoint_v2(self->connection, "main", SQLITE_CHECKPOINT_RESTART, NULL, NULL) ==
               SQLITE_OK;
}

bool database_is_full(const database *self)
{
    return sqlite3_errcode(self->connection) == SQLITE_FULL;
}

bool database_in_transaction(const database *self)
{
    return !sqlite3_get_autocommit(self->connection);
}

sqlite3 *database_connection(const database *self)
{
    return self->connection;
}

/* In one commit, so that a crash or a full disk leaves the format that there was. 0 is an empty database. */
static bool migrate(database *self, int format, failure *why)
{
    bool migrated =
        database_begin(self, true, why) && (format > 0 || database_run_script(self, FIRST_SCHEMA, why));
    for (int from = format > 0 ? format : FIRST_FORMAT; from < SCHEMA_FORMAT; from++) {
        migrated = migrated && database_run_script(self, MIGRATIONS[from], why);
    }
    char *const pragma = must_format("PRAGMA user_version = %d", SCHEMA_FORMAT);
    migrated =
        migrated && database_run_script(self, pragma, why) && database_run(self, "COMMIT", NULL, NULL, why);
    free(pragma);
    if (migrated && format > 0) {
        log_line("the job store has been upgraded from format %d to %d", format, SCHEMA_FORMAT);
    }
    return migrated;
}

static bool ensure_schema(database *self, failure *why)
{
    json_t *const rows = json_array();
    const bool was_read = database_run(self, "SELECT user_version FROM pragma_user_version", NULL, rows, why);
    const json_int_t format = json_integer_at(json_array_get(rows, 0), "user_version");
    json_decref(rows);
    if (!was_read) {
        return false;
    }
    if (format != 0 && (format < FIRST_FORMAT || format > SCHEMA_FORMAT)) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the job store has format %lld, from %s gpusimd; this one reads format %d", format,
                    format > SCHEMA_FORMAT ? "a later" : "an unreleased", SCHEMA_FORMAT);
    }
    return format == SCHEMA_FORMAT || migrate(self, (int)format, why);
}

/* A store that has filled its disk must open all the same, so that jobs can be deleted. */
static void add_optional_indexes(database *self)
{
    failure why;
    if (database_begin(self, true, &why) && database_run_script(self, OPTIONAL_INDEXES, &why) &&
        database_commit(self, &why)) {
        return;
    }
    log_line("%s; lists of jobs may be slow until the next start", why.detail);
    if (database_in_transaction(self)) {
        database_run(self, "ROLLBACK", NULL, NULL, &why);
    }
}

database *database_open(const char *path, failure *why)
{
    /*
     * With the one lock held throughout, a commit takes no others, and the log needs no shared memory.
     * Debian's default for secure_delete would log a page of zeros for each one freed, for which a full disk
     * has no room.
     */
    static const char SETUP[] =
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
        "PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 6000000;";
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false); /* which would take a lock for each allocation */
    database *const self = must_allocate(sizeof *self);
    self->is_durable = true;
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    const bool opened = (sqlite3_open_v2(path, &self->connection, flags, NULL) == SQLITE_OK &&
                         sql_functions_add(self->connection)) ||
                        fail_sqlite(self, why);
    if (!opened || !database_run_script(self, SETUP, why) || !ensure_schema(self, why)) {
        fail(why, why->code, NULL, "%s: %s", path, why->detail);
        database_close(self);
        return NULL;
    }
    sqlite3_file_control(self->connection, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){GROWTH_BYTES});
    self->page_bytes = number_from(self, "PRAGMA page_size");
    make_room_for_log(self);
    add_optional_indexes(self);
    return self;
}

void database_close(database *self)
{
    for (size_t i = 0; i < self->prepared_count; i++) {
        sqlite3_finalize(self->prepared[i]);
    }
    sqlite3_close(self->connection);
    free(self->prepared);
    free(self);
}
