/* Measures jobs through the daemon, checks their answers, and prints each beside its baseline and floor. */
#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "tests/bench/report.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    void (*run)(void);
    bool needs_gpu;
    bool on_one_core;
} PARTS[] = {
#ifdef GPUSIM_CUDA
    {"life", bench_life_on_gpu, true, false}, {"life-rules", bench_life_families, true, false},
    {"pi", bench_pi_on_gpu, true, false},     {"population", bench_population, true, false},
    {"relax", bench_relax, true, false},      {"tree", bench_tree, true, false},
#endif
    {"daemon", bench_daemon, false, false},   {"sharing", bench_sharing, false, false},
    {"backlog", bench_backlog, false, false}, {"cpu-life", bench_life_on_cpu, false, true},
    {"cpu-pi", bench_pi_on_cpu, false, true}, {"status", bench_status, false, false},
    {"slurm", bench_slurm, false, false},
};

static int rows;
static int missed;
static int wrong;

void report_row(row measured)
{
    const bool met = measured.floor == 0 || (measured.less_is_better ? measured.figure <= measured.floor
                                                                     : measured.figure >= measured.floor);
    const double lead = measured.less_is_better ? measured.rival_figure / measured.figure
                                                : measured.figure / measured.rival_figure;
    const char *const verdict =
        measured.floor == 0 ? "" : text_of("floor %8.3g %s", measured.floor, met ? "met" : "MISSED");
    printf("%-40s %9.3g %-10s %-21s %-5s", measured.work, measured.figure, measured.unit, verdict,
           measured.answer_is_right ? "right" : "WRONG");
    if (measured.rival != NULL) {
        printf(" %7.2fx %s, %.3g", lead, measured.rival, measured.rival_figure);
    }
    putchar('\n');
    fflush(stdout);
    rows++;
    missed += !met;
    wrong += !measured.answer_is_right;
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
        if (best == NULL || number_at(job, "timings.compute_ms") < number_at(best, "timings.compute_ms")) {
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

static int compare_reals(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

double quantile_ms(double *seconds, size_t count, double fraction)
{
    qsort(seconds, count, sizeof *seconds, compare_reals);
    return 1e3 * seconds[(size_t)(fraction * (double)count)];
}

static void run_part(size_t part)
{
    if (PARTS[part].on_one_core) {
        setenv("OMP_NUM_THREADS", "1", true);
    }
    daemon_start(WORDS("--backend", PARTS[part].on_one_core ? "cpu" : "auto"));
    unsetenv("OMP_NUM_THREADS");
    const json_t *const status = get_status();
    if (PARTS[part].needs_gpu && !json_is_null(at(status, "no_gpu"))) {
        printf("\n%s: skipped, %s\n", PARTS[part].name, string_at(status, "no_gpu"));
    } else {
        printf("\n%s: %s%s\n", PARTS[part].name, PARTS[part].on_one_core ? "one core of " : "",
               string_at(status, "devices.0.name"));
        PARTS[part].run();
    }
    daemon_stop();
    folder_remove(daemon_file("")); /* so that the next part inherits no jobs */
}

int main(int argc, char **argv)
{
    bool chosen[COUNT_OF(PARTS)] = {false};
    for (int word = 1; word < argc; word++) {
        size_t part = 0;
        while (part < COUNT_OF(PARTS) && strcmp(PARTS[part].name, argv[word]) != 0) {
            part++;
        }
        if (part == COUNT_OF(PARTS)) {
            fputs("Usage: gpusim-bench [PART]...\nThe parts are:", stderr);
            for (part = 0; part < COUNT_OF(PARTS); part++) {
                fprintf(stderr, " %s", PARTS[part].name);
            }
            fputc('\n', stderr);
            return 2;
        }
        chosen[part] = true;
    }
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
        if (argc == 1 || chosen[part]) {
            run_part(part);
        }
    }
    printf("\n%d rows, %d floors missed, %d wrong answers. The floors are set for an H100.\n", rows, missed,
           wrong);
    return wrong > 0;
}
