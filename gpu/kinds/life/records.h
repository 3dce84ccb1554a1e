/* What is written as a pattern runs: population.csv, frames.txt and the frames of animation.gif. */
#pragma once

#include "gpu/kinds/life/evolution.h"
#include "gpu/kinds/life/pictures.h"

typedef struct {
    life_log log; /* its populations are NULL unless they are wanted */
    life_film film;
} life_records;

/* Call life_records_destroy afterwards, whether or not it succeeds. */
bool life_records_create(life_records *records, job_run *run);
void life_records_destroy(life_records *records, job_run *run);

bool life_records_are_wanted(const job_run *run);

/* The next generation after this one whose cells some file shows, or UINT64_MAX. */
uint64_t life_records_next_frame(const life_records *records, const job_run *run, uint64_t generation);

/*
 * Call one of these at generation 0, at each such generation and at the last, and never twice at one. The
 * first only widens the film's window. The second writes what is due, and empties the log.
 */
bool life_records_survey(life_records *records, life_evolution *evolution, job_run *run);
bool life_records_write(life_records *records, life_evolution *evolution, job_run *run);
