/*
 * The bytes of a checkpoint, as a stream of blocks. Each ends with the CRC-32 of all the data so far, and is
 * checked before any of it is handed on, so one pass in one block of memory reads a state of any size.
 *
 * simulation.h declares the functions that move the bytes.
 */
#pragma once

#include "gpu/runtime/disk_meter.h"
#include "gpu/runtime/simulation.h"

enum {
    CHECKPOINT_BLOCK_BYTES = 1 << 20
};

struct checkpoint {
    job_run *run;
    bool is_restoring;
    disk_meter *meter; /* to be set before writing */
    failure flaw;      /* of the checkpoint itself; unset if it was the job that stopped */

    FILE *file;
    unsigned char *block;
    size_t length; /* of the block's data, or of the room for it */
    size_t position;
    uint32_t checksum;
    uint64_t blocks_written;
};

/* Takes ownership of the file. Call checkpoint_close afterwards. */
checkpoint checkpoint_open(job_run *run, FILE *file, bool is_restoring);

/* Writes and syncs the last block, or checks that everything has been read. */
bool checkpoint_end(checkpoint *saved);

void checkpoint_close(checkpoint *saved);
