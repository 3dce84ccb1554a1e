/*
 * A job's checkpoints: what one holds, whether it can be trusted, and when the next is due.
 *
 * The file `state` has a header in JSON and then whatever the kind transfers. It is replaced in one rename,
 * after the outputs that it refers to are on disk.
 */
#pragma once

#include "gpu/runtime/checkpoint_outputs.h"

/* Set the members above the first blank line, and zero the rest. */
typedef struct {
    job_run *run;
    const simulation *kind;
    void *state;
    const char *folder; /* NULL for no checkpoints */
    double min_seconds; /* between two */
    checkpoint_outputs outputs;

    json_int_t fingerprint;
    bool has_fingerprint;
    double tried_at;     /* in run seconds */
    double cost_seconds; /* of the last try; 0 before the first */

    /* Of the checkpoint that a later attempt would find, once this one has read the folder. */
    bool is_folder_read;
    uint64_t saved_steps;
    double saved_progress;
} checkpoints;

/*
 * Brings a state that has just been created, with its outputs and history, to the last checkpoint if there is
 * one. After a failure the state can only be destroyed, and `flaw` says what is wrong with the checkpoint; it
 * is unset if it was the job that stopped.
 */
bool checkpoints_restore(checkpoints *self, failure *flaw);

bool checkpoints_are_due(const checkpoints *self);

/*
 * Does nothing if no step has been made since the last. A failure leaves that one in place, and sets `flaw`
 * unless it was the job that stopped.
 */
void checkpoints_save(checkpoints *self, failure *flaw);

/* How far the last checkpoint is, from 0 to 1. It needs no state. */
double checkpoints_progress(checkpoints *self);
