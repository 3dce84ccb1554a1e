#include "tests/soak/workload.h"

#include "protocol/base/memory.h"
#include "tests/soak/answers.h"

#include <inttypes.h>
#include <string.h>

enum {
    SWEEP_EVERY = 16,
    SWEEP_CHILDREN = 8,
    RECENT = 8, /* jobs that may be caught just as they end */
    PROBE_GENERATIONS = 2000,
    REFERENCE_JOBS = 2
};

/* Of device time: several of the daemon's lives. */
static const double LONG_JOB_MS = 700;

typedef enum {
    SMALL,
    SWEEP,
    LONG
} job_shape;

/* Its index is its seed, and its idempotency key. */
typedef struct {
    job_shape shape;
    int64_t id;        /* 0 until it is acknowledged */
    const json_t *end; /* the job when it was first seen to have ended */
} entry;

static entry *entries;
static int count;
static int latest_long = -1;
static const char *long_spec;
static const json_t *unbroken;

static const char *soup_spec(double generations)
{
    return text_of("{'kind':'life','width':1024,'seed':1,'generations':%.0f,'files':['final.rle']}",
                   generations);
}

void workload_prepare(void)
{
    const double probe_ms = number_at(run_to_end(soup_spec(PROBE_GENERATIONS)), "timings.compute_ms");
    long_spec = soup_spec(PROBE_GENERATIONS * LONG_JOB_MS / probe_ms);
    unbroken = run_to_end(long_spec);
    require_state(unbroken, "done");
}

static bool writes_file(int index)
{
    return index % 2 == 0;
}

static char *spec_of(int index)
{
    const char *const files = writes_file(index) ? "'lanes.csv'" : "";
    if (entries[index].shape == SMALL) {
        return json_text_of("{" SMALL_PI ",'seed_w':%d,'files':[%s]}", index, files);
    }
    if (entries[index].shape == SWEEP) {
        return json_text_of("{" SMALL_PI ",'sweep':{'seed_w':{'from':%d,'to':%d}},'files':[%s]}", index,
                            index + SWEEP_CHILDREN - 1, files);
    }
    return json_text_of("%s", long_spec);
}

/* One long job at a time, so that the queue stays short on any device. */
static void plan_next(void)
{
    job_shape shape = random_between(1, SWEEP_EVERY) == 1 ? SWEEP : SMALL;
    if (latest_long < 0 || entries[latest_long].end != NULL) {
        shape = LONG;
        latest_long = count;
    }
    entries = must_resize(entries, (size_t)(count + 1) * sizeof *entries);
    entries[count++] = (entry){.shape = shape};
}

static void observe(entry *known, const json_t *job)
{
    if (known->end != NULL) {
        require_of(job, json_equal(job, known->end), "an ended job to stay as it was");
    } else if (!json_is_null(at(job, "finished_at"))) {
        known->end = job;
    }
}

/* False if no reply came. */
static bool take_reply(entry *known, response answer)
{
    if (answer.status == 0) {
        return false;
    }
    if (answer.status != 200 && answer.status != 202) {
        give_up("status %ld for job %" PRId64 ": %s", answer.status, known->id, answer.body.bytes);
    }
    known->id = integer_at(answer.json, "id");
    observe(known, answer.json);
    return true;
}

static bool send_latest(void)
{
    const question posted = {.body = blob_of(spec_of(count - 1)),
                             .headers = WORDS(text_of("Idempotency-Key: %d", count - 1))};
    return take_reply(&entries[count - 1], ask(posted, "/v1/jobs"));
}

static bool look_at(entry *known)
{
    return take_reply(known, ask((question){0}, "/v1/jobs/%" PRId64, known->id));
}

bool workload_step(void)
{
    if (count == 0 || entries[count - 1].id != 0) {
        plan_next();
    }
    const int64_t recent = random_between(count > RECENT ? count - RECENT : 0, count - 1);
    return send_latest() && look_at(&entries[recent]) && look_at(&entries[latest_long]);
}

static void verify_small(const json_t *job, int seed, bool has_file)
{
    require_small_result(job, seed);
    if (has_file) {
        require_small_file(job);
    }
}

static int count_lines(const char *text)
{
    int lines = 0;
    for (; *text != '\0'; text++) {
        lines += *text == '\n';
    }
    return lines;
}

static void verify_sweep(const json_t *parent, int index)
{
    const int64_t id = integer_at(parent, "id");
    const char *const table = get_file(id, "results.csv").bytes;
    char *rest = get_file(id, "results.jsonl").bytes;
    require_of(parent, integer_at(parent, "children.done") == SWEEP_CHILDREN, "each child to count once");
    require_of(parent, count_lines(table) == 1 + SWEEP_CHILDREN, "a row a child in results.csv");
    require_of(parent, count_lines(rest) == SWEEP_CHILDREN, "a line a child in results.jsonl");
    for (int i = 0; i < SWEEP_CHILDREN; i++) {
        const json_t *const line = parsed(strsep(&rest, "\n"));
        const json_t *const child = get_job(integer_at(line, "id"));
        verify_small(child, index + i, writes_file(index));
        require_of(child, json_equal(at(line, "result"), at(child, "result")), "its result in results.jsonl");
        require_of(child, strstr(table, text_of("\n%" PRId64 ",done,", integer_at(child, "id"))) != NULL,
                   "its row in results.csv");
    }
}

static void verify_long(const json_t *job)
{
    const char *const cells = get_file(integer_at(job, "id"), "final.rle").bytes;
    require_of(job, json_equal(at(job, "result"), at(unbroken, "result")), "the unbroken run's result");
    require_of(job, json_equal(at(job, "warnings"), at(unbroken, "warnings")), "no checkpoint to be lost");
    require_of(job, strcmp(cells, get_file(integer_at(unbroken, "id"), "final.rle").bytes) == 0,
               "the unbroken run's final.rle");
}

void workload_verify(void)
{
    if (entries[count - 1].id == 0 && !send_latest()) {
        give_up("the daemon does not answer");
    }
    int shapes[LONG + 1] = {0};
    int interrupted = 0;
    for (int index = 0; index < count; index++) {
        const json_t *const job = await_end(entries[index].id);
        observe(&entries[index], job);
        require_state(job, "done");
        shapes[entries[index].shape]++;
        interrupted += integer_at(job, "attempts") > 1;
        if (entries[index].shape == SMALL) {
            verify_small(job, index, writes_file(index));
        } else if (entries[index].shape == SWEEP) {
            verify_sweep(job, index);
        } else {
            verify_long(job);
        }
    }
    const json_t *const counts = at(get_status(), "jobs");
    const int64_t jobs = REFERENCE_JOBS + count + shapes[SWEEP] * SWEEP_CHILDREN;
    require_of(counts, integer_at(counts, "done") == jobs, text_of("%" PRId64 " jobs, none twice", jobs));
    printf("  %d small jobs, %d sweeps and %d long jobs ended right; %d had been interrupted\n",
           shapes[SMALL], shapes[SWEEP], shapes[LONG], interrupted);
}
