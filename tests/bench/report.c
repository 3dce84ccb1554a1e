#include "tests/bench/report.h"

#include "tests/support/skipping.h"

#include <stdlib.h>
#include <string.h>

static int rows;
static int missed;
static int wrong;

void report_row(row measured)
{
    const bool met = measured.floor == 0 || (measured.less_is_better ? measured.figure <= measured.floor
                                                                     : measured.figure >= measured.floor);
    const double speedup = measured.less_is_better ? measured.baseline_figure / measured.figure
                                                   : measured.figure / measured.baseline_figure;
    const char *const floor_text =
        measured.floor == 0 ? "" : text_of("floor %8.3g %s", measured.floor, met ? "met" : "MISSED");
    printf("%-40s %9.3g %-10s %-21s %-5s", measured.work, measured.figure, measured.unit, floor_text,
           measured.answer_is_right ? "right" : "WRONG");
    if (measured.baseline_name != NULL) {
        printf(" %7.2fx %s, %.3g", speedup, measured.baseline_name, measured.baseline_figure);
    }
    putchar('\n');
    fflush(stdout);
    rows++;
    missed += !met;
    wrong += !measured.answer_is_right;
}

void report_missing_gpu(const char *reason)
{
    fail_if_gpu_required(reason);
    printf("skipped: %s\n", reason);
}

void report_missing_tool(const char *reason)
{
    fail_if_tools_required(reason);
    printf("skipped: %s\n", reason);
}

bool report_summary(bool enforces_floors)
{
    printf("\n%d rows, %d floors missed, %d wrong answers.\n", rows, missed, wrong);
    return wrong == 0 && (missed == 0 || !enforces_floors);
}

json_t *best_run(const char *spec_members, int runs)
{
    json_t *best = NULL;
    for (int run = 0; run < runs; run++) {
        const char *const files = strstr(spec_members, "'files'") == NULL ? "'files':[]," : "";
        json_t *const job = run_to_end(text_of("{'exclusive':true,%s%s}", files, spec_members));
        if (best != NULL && !json_equal(at(job, "result"), at(best, "result"))) {
            give_up("two runs of %s differ", spec_members);
        }
        if (best == NULL || whole_milliseconds(job) < whole_milliseconds(best)) {
            best = job;
        }
    }
    return best;
}

double whole_milliseconds(const json_t *job)
{
    return number_at(job, "timings.setup_ms") + number_at(job, "timings.compute_ms") +
           number_at(job, "timings.output_ms");
}

void report_whole_job(row measured, const json_t *job, const char *peer, double peer_rate)
{
    const double rate = 1e3 * number_at(job, "work.count") / whole_milliseconds(job);
    report_row((row){"  the whole job", measured.unit, rate, peer, peer_rate,
                     .answer_is_right = measured.answer_is_right});
}

static int compare_reals(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

double quantile_ms(double *seconds, size_t count, double fraction)
{
    qsort(seconds, count, sizeof *seconds, compare_reals);
    return 1e3 * seconds[(size_t)(fraction * (double)count)];
}
