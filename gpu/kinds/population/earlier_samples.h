/*
 * Samples of which any is taken before the end. Each mutation that segregates in a sampled generation has a
 * row in a table (ops/join.h), with its copies in each sampled deme at that deme's time. It has none there if
 * it is lost or not yet born then, and all of them if it has fixed.
 */
#pragma once

#include "gpu/kinds/population/pool.h"

typedef struct {
    mutation_list table;

    /* What a checkpoint holds beside the table. */
    struct {
        int64_t max_rows;          /* that are filled */
        bool is_taken[MAX_LIVING]; /* by axis */
        int64_t
            fixed_first[MAX_LIVING]; /* mutations without a row, by the axis first sampled after they fixed */
    } progress;
} earlier_samples;

/* INT64_MAX if there is none. */
int64_t earlier_samples_next_generation(const earlier_samples *self, const population_spec *spec);

/* Between two samples, the ids of those that fix are what tells them from lost ones. */
bool earlier_samples_need_fixations(const earlier_samples *self, const population_spec *spec);

/* Takes the fixations of a span that has run, if it needs them. */
bool earlier_samples_add_fixed(earlier_samples *self, const gene_pool *pool, job_run *run, const span *plan,
                               const span_counters *counters);

/* Takes the samples that are due in the pool's generation. */
bool earlier_samples_record(earlier_samples *self, const gene_pool *pool, job_run *run);

/* Adds those that fixed between two samples without segregating at any. */
void earlier_samples_add_to_spectrum(const earlier_samples *self, const population_spec *spec,
                                     double *spectrum);

bool earlier_samples_transfer(earlier_samples *self, job_run *run, checkpoint *saved);
void earlier_samples_free(earlier_samples *self, job_run *run);
