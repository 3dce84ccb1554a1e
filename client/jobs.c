#include "client/jobs.h"

#include "client/progress.h"
#include "protocol/base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    RETRY_MICROSECONDS = 250000
};

static const double MAX_OUTAGE_SECONDS = 600; /* long enough for a reboot */
static const double REDRAW_SECONDS = 0.2;
static const double LONG_POLL_SECONDS = 30;

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

void job_cancel_on_interrupt(void)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND}, NULL);
}

/* 502 and 504 come from a proxy in front of the daemon. */
static bool is_outage(const reply *answer)
{
    return answer->status == 0 || (answer->status >= 502 && answer->status <= 504);
}

/* Whether to retry after this reply. If so, frees it and sleeps first. */
static bool wait_to_retry(reply *answer, double *outage_start)
{
    if (!is_outage(answer) || interrupted) {
        return false;
    }
    if (*outage_start == 0) {
        *outage_start = clock_seconds();
        print_message("the daemon has gone away; waiting for it to come back");
    }
    if (clock_seconds() - *outage_start > MAX_OUTAGE_SECONDS) {
        return false;
    }
    reply_free(answer);
    usleep(RETRY_MICROSECONDS);
    return true;
}

reply job_submit(server *daemon, const char *spec, double wait_seconds)
{
    unsigned long long random[2];
    if (getentropy(random, sizeof random) != 0) {
        quit(EXIT_FAILED, "the system gives no random numbers");
    }
    char key[40];
    snprintf(key, sizeof key, "%016llx%016llx", random[0], random[1]);

    const request options = {.method = "POST", .body = spec, .idempotency_key = key};
    double outage = 0;
    for (;;) {
        reply answer = server_request(daemon, options, "/v1/jobs?wait=%g", wait_seconds);
        if ((answer.never_sent && outage == 0) || !wait_to_retry(&answer, &outage)) {
            return answer;
        }
    }
}

static reply poll_job(server *daemon, json_int_t id, progress_display *display)
{
    const double seconds = isatty(STDERR_FILENO) ? REDRAW_SECONDS : LONG_POLL_SECONDS;
    double outage = 0;
    while (!interrupted) {
        reply answer = server_request(daemon, (request){.abort_flag = &interrupted}, "/v1/jobs/%lld?wait=%g",
                                      id, seconds);
        if (!reply_is_success(&answer)) {
            progress_erase(display);
        }
        if (!wait_to_retry(&answer, &outage) && !interrupted) {
            return answer;
        }
        reply_free(&answer);
    }
    progress_erase(display);
    reply answer = server_request(daemon, HTTP_POST, "/v1/jobs/%lld/cancel", id);
    if (is_outage(&answer)) {
        print_message("job %lld could not be cancelled, and will go on when the daemon is back", id);
    }
    return answer;
}

reply job_wait(server *daemon, reply job)
{
    progress_display display = {0};
    while (*text_at(job.document, "finished_at") == '\0') {
        progress_update(&display, job.document);
        const json_int_t id = json_integer_at(job.document, "id");
        reply_free(&job);
        job = server_require_success(daemon, poll_job(daemon, id, &display));
    }
    progress_finish(&display);
    signal(SIGINT, SIG_DFL);
    return job;
}

reply download(server *daemon, const char *route, FILE *out)
{
    request options = {.download = out};
    double outage = 0;
    reply answer;
    do {
        answer = server_request(daemon, options, "%s", route);
        options.resume_from += answer.downloaded;
    } while (answer.write_error == 0 && server_has_answered(daemon) && wait_to_retry(&answer, &outage));
    answer.downloaded = options.resume_from;
    return answer;
}
