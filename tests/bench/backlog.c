/* A daemon with a long queue and a long history, against a nearly empty one. */
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/bench/report.h"
#include "tests/support/caller.h"
#include "tests/support/footprint.h"

#include <sqlite3.h>

enum {
    WAITING = 100000,
    ENDED = 1000000,
    PAGE = 100, /* jobs in a listing */
    REPEATS = 101,
    SUBMITTERS = 64,
    MAX_RESIDENT_MB = 150
};

static const char *const LISTINGS[] = {
    "", "?state=done", "?state=queued", "?kind=pi&user=local", "?parent=none", "?name=wanted"};

typedef struct {
    double submit_ms;
    double list_ms[COUNT_OF(LISTINGS)];
    bool right;
} request_times;

static void pause_daemon(void)
{
    caller *const client = caller_open(NULL);
    caller_ask(client, "POST", "", "/v1/pause");
    caller_close(client);
}

/* Adds REPEATS waiting jobs. */
static request_times time_requests(void)
{
    request_times times = {.right = true};
    caller *const client = caller_open(NULL);
    double seconds[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        const double began = clock_seconds();
        caller_ask(client, "POST", ENDLESS, "/v1/jobs");
        seconds[i] = clock_seconds() - began;
    }
    times.submit_ms = quantile_ms(seconds, REPEATS, 0.5);

    for (size_t listing = 0; listing < COUNT_OF(LISTINGS); listing++) {
        for (int i = 0; i < REPEATS; i++) {
            const double began = clock_seconds();
            const json_t *const page = caller_ask(client, "GET", NULL, "/v1/jobs%s", LISTINGS[listing]);
            seconds[i] = clock_seconds() - began;
            times.right = times.right && json_array_size(at(page, "jobs")) == PAGE;
        }
        times.list_ms[listing] = quantile_ms(seconds, REPEATS, 0.5);
    }
    caller_close(client);
    return times;
}

static int keep_text(void *destination, int columns, char **values, char **names)
{
    (void)columns;
    (void)names;
    *(char **)destination = text_of("%s", values[0]);
    return 0;
}

/* Returns the first column of the last row, or NULL. */
static char *execute(sqlite3 *store, const char *sql)
{
    char *text = NULL;
    if (sqlite3_exec(store, sql, keep_text, &text, NULL) != SQLITE_OK) {
        give_up("%s: %s", sql, sqlite3_errmsg(store));
    }
    return text;
}

/* Copies job 1's row under the ids that follow the greatest, whatever columns the table has. */
static void copy_first_row(sqlite3 *store, const char *table, const char *key, int copies)
{
    const char *const last = execute(store, text_of("SELECT max(%s) FROM %s", key, table));
    const char *const columns =
        execute(store, text_of("SELECT group_concat(name) FROM pragma_table_info('%s') WHERE name != '%s'",
                               table, key));
    execute(store, text_of("WITH RECURSIVE copies (number) AS"
                           " (SELECT 1 UNION ALL SELECT number + 1 FROM copies LIMIT %d) "
                           "INSERT INTO %s (%s, %s) SELECT %s + number, %s FROM %s, copies WHERE %s = 1",
                           copies, table, key, columns, last, columns, table, key));
}

/* Running so many jobs would take minutes. The daemon must be stopped. */
static void invent_history(int jobs)
{
    sqlite3 *store = NULL;
    if (sqlite3_open_v2(daemon_file("jobs.db"), &store, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK) {
        give_up("cannot open the job store: %s", sqlite3_errmsg(store));
    }
    execute(store, "PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; PRAGMA cache_size = 200000");
    copy_first_row(store, "jobs", "id", jobs);
    copy_first_row(store, "contents", "job", jobs);
    sqlite3_close(store);
}

static bool submit_one(caller *client, int64_t number, void *wanted)
{
    if (number >= *(const int64_t *)wanted) {
        return false;
    }
    caller_ask(client, "POST", ENDLESS, "/v1/jobs");
    return true;
}

static bool counts_are_right(void)
{
    const json_t *const status = get_status();
    return integer_at(status, "jobs.done") == ENDED &&
           integer_at(status, "jobs.queued") + integer_at(status, "jobs.running") == WAITING;
}

static void report_memory(const char *work)
{
    report_row((row){work, "MB", footprint_of(daemon_pid()).resident_mb, .floor = MAX_RESIDENT_MB,
                     .less_is_better = true, .answer_is_right = counts_are_right()});
}

static void report_time(const char *work, double full_ms, double empty_ms, bool right)
{
    report_row((row){work, "ms", full_ms, "a nearly empty daemon", empty_ms, 2 * empty_ms,
                     .less_is_better = true, .answer_is_right = right});
}

void bench_backlog(void)
{
    for (int i = 0; i < PAGE; i++) {
        run_to_end(SMALL_JOB);
    }
    for (int i = 0; i < PAGE; i++) {
        run_to_end("{'kind':'pi','samples':1,'name':'old, and wanted'}");
    }
    pause_daemon();
    const request_times empty = time_requests();

    daemon_stop();
    invent_history(ENDED - 2 * PAGE);
    daemon_start(NO_FLAGS);
    pause_daemon();
    int64_t wanted = WAITING - 2 * REPEATS;
    run_in_parallel(SUBMITTERS, submit_one, &wanted);
    const request_times full = time_requests();

    report_memory("1e5 waiting, 1e6 ended: resident");
    report_time("  submit, median", full.submit_ms, empty.submit_ms, counts_are_right());
    for (size_t i = 0; i < COUNT_OF(LISTINGS); i++) {
        report_time(text_of("  list%s, median", LISTINGS[i]), full.list_ms[i], empty.list_ms[i],
                    empty.right && full.right);
    }

    daemon_stop();
    const double began = clock_seconds();
    daemon_start(NO_FLAGS);
    report_row((row){"  start", "s", clock_seconds() - began, .less_is_better = true,
                     .answer_is_right = counts_are_right()});
    report_memory("  resident after that start");
}
