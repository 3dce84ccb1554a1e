/* What a job of many soups reports: soups.csv, its progress and its result. */
#pragma once

#include "gpu/kinds/life/ops/batch.h"
#include "gpu/runtime/simulation.h"

/* These two do nothing unless soups.csv is wanted. Rows are written in order, from soup `first`. */
bool life_write_soup_header(job_run *run);
bool life_write_soup_rows(job_run *run, uint64_t first, const life_soup_end *ends, int64_t count);

/* Revises the job's steps, for soups that have not ended and have together reached so many generations. */
void life_expect_soups(job_run *run, uint64_t done, uint64_t soups, uint64_t generations);

/* Sets the job's work too. */
json_t *life_soups_result(job_run *run, const life_tally *tally);
