/* The benchmark's table. */
#pragma once

#include "tests/support/daemon.h"

#define SMALL_JOB "{'kind':'pi','samples':1e6,'seed':1}"

typedef struct {
    const char *work;
    const char *unit;
    double figure;
    const char *baseline_name; /* or NULL */
    double baseline_figure;
    double floor; /* in the same unit; 0 for none */
    bool less_is_better;
    bool answer_is_right;
} row;

void report_row(row measured);

/* Each says that something is skipped, or ends the process if tests/support/skipping.h forbids that. */
void report_missing_gpu(const char *reason);
void report_missing_tool(const char *reason);

/* Prints the totals. Returns false after a wrong answer, or a missed floor if those are enforced. */
bool report_summary(bool enforces_floors);

/* The quickest whole job among a few runs of a spec, each with the device to itself. */
json_t *best_run(const char *spec_members, int runs);

/* Of setup, compute and output together. */
double whole_milliseconds(const json_t *job);

/* Follows the row of a job's rate with the rate of the whole job, beside another program's. */
void report_whole_job(row measured, const json_t *job, const char *peer, double peer_rate);

/* Waits until the worker has given back the GPU memory of its last job, and returns what is in use then. */
double await_idle_memory(double idle_memory);

/* Sorts them. `fraction` is below 1; 0.5 gives the median. */
double quantile_ms(double *seconds, size_t count, double fraction);

/* Each is a part of the benchmark. */
void bench_pi_on_gpu(void);
void bench_life_on_gpu(void);
void bench_life_families(void);
void bench_life_settling_on_gpu(void);
void bench_population(void);
void bench_fit(void);
void bench_spectrum(void);
void bench_relax(void);
void bench_relax_shapes(void);
void bench_evolve_on_gpu(void);
void bench_evolve_on_cpu(void);
void bench_tree(void);
void bench_diversity_on_gpu(void);
void bench_diversity_on_cpu(void);
void bench_pi_on_cpu(void);
void bench_life_on_cpu(void);
void bench_life_settling_on_cpu(void);
void bench_population_on_cpu(void);
void bench_fit_on_cpu(void);
void bench_files(void);
void bench_daemon(void);
void bench_status(void);
void bench_slurm(void);
void bench_sharing(void);
void bench_backlog(void);
