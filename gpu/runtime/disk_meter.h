/* Counts a job's outputs, scratch files and checkpoints against its user's quota, before each byte is
 * written. */
#pragma once

#include "gpu/device/allowance.h"

#define CHECKPOINT_STATE_NAME "state"

typedef struct {
    allowance quota;
    const char *checkpoints; /* their folder, or NULL */
    int64_t checkpoint_bytes;
    failure refusal; /* of bytes for an output */
} disk_meter;

/* Measures the checkpoint's folder again, leaving out its hard links to outputs. */
void disk_meter_recount(disk_meter *self);

bool disk_meter_add_to_checkpoint(disk_meter *self, int64_t bytes, failure *why);

/* An output is worth more than a checkpoint, which is deleted if there is no room for both. */
bool disk_meter_add_to_outputs(disk_meter *self, int64_t bytes);

void disk_meter_remove_from_outputs(disk_meter *self, int64_t bytes);
