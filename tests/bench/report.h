/* The benchmark's table. */
#pragma once

#include "tests/support/daemon.h"

#define SMALL_JOB "{'kind':'pi','samples':1e6,'seed':1}"

typedef struct {
    const char *work;
    const char *unit;
    double figure;
    const char *rival; /* the baseline's name, or NULL */
    double rival_figure;
    double floor; /* in the same unit; 0 for none */
    bool less_is_better;
    bool answer_is_right;
} row;

void report_row(row measured);

/* The run with the least `compute_ms` among a few of a spec, each with the device to itself. */
json_t *best_run(const char *spec_members, int runs);

/* Of setup, compute and output together. */
double whole_milliseconds(const json_t *job);

/* Sorts them. `fraction` is below 1; 0.5 gives the median. */
double quantile_ms(double *seconds, size_t count, double fraction);

/* Each is a part of the benchmark. */
void bench_pi_on_gpu(void);
void bench_life_on_gpu(void);
void bench_life_families(void);
void bench_population(void);
void bench_relax(void);
void bench_tree(void);
void bench_pi_on_cpu(void);
void bench_life_on_cpu(void);
void bench_daemon(void);
void bench_status(void);
void bench_slurm(void);
void bench_sharing(void);
void bench_backlog(void);
