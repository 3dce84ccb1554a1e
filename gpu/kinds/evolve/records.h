/*
 * What is kept at each record: a row of series.csv, and a frame. Rows gather on the device during a slice,
 * and are written after it. A frame needs the fields themselves, and so ends the slice.
 */
#pragma once

#include "gpu/kinds/evolve/pictures.h"

enum {
    MAX_WAITING_RECORDS = 512
};

typedef struct {
    bool are_wanted;
    bool have_frames;
    value_range range; /* of the shown field, over all frames so far */

    value_summary *observations; /* on the device */
    value_summary *on_host;
    uint64_t steps[MAX_WAITING_RECORDS];
    int waiting;
} evolve_records;

/* Starts the files, and writes the record of step 0. Start with zeros, and destroy it even after a failure.
 */
bool records_create(evolve_records *records, evolve_world *world);
void records_destroy(evolve_records *records, job_run *run);

/* The next step at which one is due. Without records, the last. */
uint64_t records_next_step(const evolve_records *records, const evolve_world *world);

/* Queues a record if one is due. False if it must be written before there are more steps. */
bool records_take(evolve_records *records, evolve_world *world);

/* Writes those that are waiting. False if the job has failed or must stop. */
bool records_write(evolve_records *records, evolve_world *world);
