/* What Slurm adds to a job, on the private cluster of tests/slurm.sh. */
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/bench/report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    JOBS = 11,
    CHILDREN = 1000
};

static const char SCRIPT[] = "tests/slurm.sh";
static const char *const SERVERS[] = {"munge", "controller", "n1", "n2"};

typedef struct {
    double job_ms;
    double sweep_seconds;
    json_t *results;
} figures;

static figures measure(void)
{
    figures found = {.results = kept_json(json_array())};
    double trips[JOBS];
    for (int i = 0; i < JOBS; i++) {
        const double began = clock_seconds();
        json_array_append(found.results,
                          at(run_to_end("{'kind':'pi','samples':1e6,'seed':1,'backend':'cpu'}"), "result"));
        trips[i] = clock_seconds() - began;
    }
    found.job_ms = quantile_ms(trips, JOBS, 0.5);

    const double began = clock_seconds();
    const int64_t sweep = integer_at(
        run_to_end(text_of(
            "{'kind':'pi','samples':1e6,'backend':'cpu','sweep':{'seed':{'from':1,'to':%d,'step':1}}}",
            CHILDREN)),
        "id");
    found.sweep_seconds = clock_seconds() - began;
    for (int child = 1; child <= CHILDREN; child++) {
        json_array_append(found.results, at(get_job(sweep + child), "result"));
    }
    return found;
}

static void start_cluster(process servers[COUNT_OF(SERVERS)])
{
    const char *const folder = scratch_path("slurm");
    const char *ports[3];
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        ports[i] = text_of("%d", 20000 + daemon_port() % 4000 * 3 + (int)i);
    }
    process_finish(process_start(SCRIPT, WORDS(folder, "configure", ports[0], ports[1], ports[2]), NULL));
    setenv("SLURM_CONF", text_of("%s/slurm.conf", folder), true);
    for (size_t i = 0; i < COUNT_OF(SERVERS); i++) {
        servers[i] = process_start(SCRIPT, WORDS(folder, SERVERS[i]), NULL);
        while (!exists(text_of("%s/munge.socket", folder))) {
            pause_briefly("munge's start");
        }
    }
    while (strcmp(process_finish(process_start("sinfo", WORDS("-h", "-p", "usual", "-o", "%D %t"), NULL)).out,
                  "2 idle\n") != 0) {
        pause_briefly("Slurm's start");
    }
}

void bench_slurm(void)
{
    if (!exists("/usr/sbin/slurmd") || !exists(SCRIPT)) {
        report_missing_tool(
            "this part needs the packages slurmctld, slurmd and munge, and to be run from the source tree");
        return;
    }
    const figures local = measure();
    process servers[COUNT_OF(SERVERS)];
    start_cluster(servers);
    daemon_stop();
    daemon_start(WORDS("--executor", "slurm", "--backend", "cpu"));
    const figures remote = measure();
    for (size_t i = COUNT_OF(SERVERS); i-- > 0;) {
        kill(servers[i].pid, SIGTERM);
        process_finish(servers[i]);
    }
    const bool is_right = json_equal(local.results, remote.results);
    report_row((row){"the delay added to a small job, median", "ms", remote.job_ms - local.job_ms,
                     .less_is_better = true, .answer_is_right = is_right});
    report_row((row){"a sweep of 1,000 small children", "s", remote.sweep_seconds, "this machine",
                     local.sweep_seconds, .less_is_better = true, .answer_is_right = is_right});
}
