/* Lays out a span on the host: each generation's sizes and forces, and how many are born in it. */
#pragma once

#include "gpu/kinds/population/pool.h"
#include "protocol/genetics/history.h"

enum {
    MAX_SPAN_ROWS = 4096 /* generations times demes, so that a span's tables stay in a GPU's caches */
};

typedef struct {
    deme_size sizes[MAX_SPAN_ROWS + MAX_LIVING];
    deme_forces forces[MAX_SPAN_ROWS + MAX_LIVING];
    fp32_size fp32_sizes[MAX_SPAN_ROWS + 1];
    fp32_forces fp32_force_rows[MAX_SPAN_ROWS + 1];
    cohort cohorts[MAX_SPAN_ROWS];
} span_tables;

typedef struct {
    era now;
    int64_t burn_in;    /* the pool's */
    double birth_scale; /* 1, except in a trial of the burn-in */
    span plan;          /* its pointers to device memory are not yet set */
    double parents;     /* the first slot's chromosomes in the last generation added */
    span_tables tables;
} schedule;

/* For a span from the pool's generation up to `last` at most, which may be that same generation. */
bool schedule_span(schedule *self, const gene_pool *pool, job_run *run, int64_t last);
