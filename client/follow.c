#include "client/follow.h"

#include "client/show.h"
#include "client/units.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* A line that wrapped could not be drawn over. */
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

enum {
    BAR_WIDTH = 30,
    RETRY_MICROSECONDS = 250000
};

static const double PATIENCE_SECONDS = 600; /* long enough for a reboot */
static const double REDRAW_SECONDS = 0.2;
static const double QUIET_WAIT_SECONDS = 30;

static volatile sig_atomic_t interrupted;

typedef struct {
    bool shown;
    double first_seen; /* when, and how far, the job was first seen running */
    double first_progress;
} progress_bar;

/* The reason for waiting that the user was last given. */
typedef struct {
    json_t *waiting; /* or NULL */
    double told_at;
} wait_notice;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

void follow_cancel_on_interrupt(void)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND}, NULL);
}

static void erase(progress_bar *bar)
{
    if (bar->shown) {
        fputs("\r\033[K", stderr);
    }
    bar->shown = false;
}

static void draw(progress_bar *bar, const json_t *job)
{
    const double progress = number_at(job, "progress");
    const bool running = strcmp(text_at(job, "state"), "running") == 0;
    if (!running || bar->first_seen == 0 || progress < bar->first_progress) {
        bar->first_seen = now();
        bar->first_progress = progress;
    }
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) {
        cells[i] = i + 1 <= progress * BAR_WIDTH ? '#' : '.';
    }
    fprintf(stderr, "\r" NO_WRAP "job %lld [%s] ", integer_at(job, "id"), cells);
    if (running) {
        fprintf(stderr, "%.1f%%", 100 * progress);
    } else {
        fputs(text_at(job, "state"), stderr);
    }
    if (json_is_object(json_object_get(job, "children"))) {
        fputs(", ", stderr);
        show_counts(stderr, json_object_get(job, "children"));
    }
    const double elapsed = now() - bar->first_seen;
    if (elapsed > 1 && progress > bar->first_progress) {
        fprintf(stderr, ", %s left",
                as_duration(elapsed * (1 - progress) / (progress - bar->first_progress)).text);
    }
    fputs("\033[K" WRAP, stderr);
    bar->shown = true;
}

/* Says why the job is queued, unless it only waits for its turn or for its end to be stored. */
static void explain_wait(wait_notice *last, const json_t *job, progress_bar *bar)
{
    json_t *const waiting = json_object_get(job, "waiting");
    const char *const code = text_at(waiting, "code");
    if (*code == '\0' || strcmp(code, "turn") == 0 || strcmp(code, "ending") == 0) {
        return;
    }
    /* A detail may hold a figure that changes at every look, such as the free memory. */
    const bool is_same_code = strcmp(code, text_at(last->waiting, "code")) == 0;
    if (is_same_code && (json_equal(waiting, last->waiting) || now() - last->told_at < QUIET_WAIT_SECONDS)) {
        return;
    }
    erase(bar);
    complain("job %lld is queued: %s", integer_at(job, "id"), text_at(waiting, "detail"));
    json_decref(last->waiting);
    *last = (wait_notice){json_incref(waiting), now()};
}

/* 502 and 504 come from a proxy in front of the daemon. */
static bool is_outage(const reply *answer)
{
    return answer->status == 0 || (answer->status >= 502 && answer->status <= 504);
}

/* Whether to ask again after this reply, in which case it has been freed and a moment has passed. */
static bool sit_out(reply *answer, double *began)
{
    if (!is_outage(answer) || interrupted) {
        return false;
    }
    if (*began == 0) {
        *began = now();
        complain("the daemon has gone away; waiting for it to come back");
    }
    if (now() - *began > PATIENCE_SECONDS) {
        return false;
    }
    reply_free(answer);
    usleep(RETRY_MICROSECONDS);
    return true;
}

reply follow_submit(server *daemon, const char *spec, double wait_seconds)
{
    unsigned long long random[2];
    if (getentropy(random, sizeof random) != 0) {
        quit(EXIT_FAILED, "the system gives no random numbers");
    }
    char key[40];
    snprintf(key, sizeof key, "%016llx%016llx", random[0], random[1]);

    const call asked = {.method = "POST", .body = spec, .idempotency_key = key};
    double outage = 0;
    for (;;) {
        reply answer = server_try(daemon, asked, "/v1/jobs?wait=%g", wait_seconds);
        if ((answer.never_sent && outage == 0) || !sit_out(&answer, &outage)) {
            return answer;
        }
    }
}

static reply ask_again(server *daemon, json_int_t id, progress_bar *bar)
{
    const double seconds = isatty(STDERR_FILENO) ? REDRAW_SECONDS : QUIET_WAIT_SECONDS;
    double outage = 0;
    while (!interrupted) {
        reply answer =
            server_try(daemon, (call){.abandon = &interrupted}, "/v1/jobs/%lld?wait=%g", id, seconds);
        if (!reply_is_success(&answer)) {
            erase(bar);
        }
        if (!sit_out(&answer, &outage) && !interrupted) {
            return answer;
        }
        reply_free(&answer);
    }
    erase(bar);
    reply answer = server_try(daemon, (call){.method = "POST", .body = ""}, "/v1/jobs/%lld/cancel", id);
    if (is_outage(&answer)) {
        complain("job %lld could not be cancelled, and will go on when the daemon is back", id);
    }
    return answer;
}

reply follow_to_end(server *daemon, reply job)
{
    progress_bar bar = {0};
    wait_notice notice = {0};
    while (*text_at(job.document, "finished_at") == '\0') {
        explain_wait(&notice, job.document, &bar);
        if (isatty(STDERR_FILENO)) {
            draw(&bar, job.document);
        }
        const json_int_t id = integer_at(job.document, "id");
        reply_free(&job);
        job = server_insist(daemon, ask_again(daemon, id, &bar));
    }
    erase(&bar);
    json_decref(notice.waiting);
    signal(SIGINT, SIG_DFL);
    return job;
}

reply follow_download(server *daemon, json_int_t job, const char *name, FILE *out)
{
    char *const escaped = server_escape(daemon, name);
    call asked = {.download = out};
    double outage = 0;
    reply answer;
    do {
        answer = server_try(daemon, asked, "/v1/jobs/%lld/files/%s", job, escaped);
        asked.skipped += answer.downloaded;
    } while (answer.write_error == 0 && server_has_answered(daemon) && sit_out(&answer, &outage));
    free(escaped);
    answer.downloaded = asked.skipped;
    return answer;
}
