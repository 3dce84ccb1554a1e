#include "gpu/runtime/checkpoint_file.h"

#include "gpu/runtime/run_control.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BLOCKS_BETWEEN_SYNCS = 128 /* so that no single sync keeps a cancel waiting for long */
};

checkpoint checkpoint_open(job_run *run, FILE *file, bool is_restoring)
{
    return (checkpoint){.run = run,
                        .is_restoring = is_restoring,
                        .file = file,
                        .block = must_allocate(CHECKPOINT_BLOCK_BYTES + sizeof(uint32_t)),
                        .length = is_restoring ? 0 : CHECKPOINT_BLOCK_BYTES};
}

void checkpoint_close(checkpoint *saved)
{
    fclose(saved->file);
    free(saved->block);
}

bool checkpoint_is_restoring(const checkpoint *saved)
{
    return saved->is_restoring;
}

static bool write_block(checkpoint *saved, bool is_last)
{
    saved->checksum = (uint32_t)crc32_z(saved->checksum, saved->block, saved->position);
    memcpy(saved->block + saved->position, &saved->checksum, sizeof saved->checksum);
    const size_t bytes = saved->position + sizeof saved->checksum;
    saved->position = 0;
    saved->blocks_written++;

    if (!disk_meter_add_to_checkpoint(saved->meter, (int64_t)bytes, &saved->flaw)) {
        return false;
    }
    bool written = fwrite(saved->block, 1, bytes, saved->file) == bytes;
    if (written && (is_last || saved->blocks_written % BLOCKS_BETWEEN_SYNCS == 0)) {
        written = fflush(saved->file) == 0 && fsync(fileno(saved->file)) == 0;
    }
    return written || fail_errno(&saved->flaw, "it cannot be written");
}

static bool read_block(checkpoint *saved)
{
    uint32_t recorded = 0;
    const size_t bytes = fread(saved->block, 1, CHECKPOINT_BLOCK_BYTES + sizeof recorded, saved->file);
    if (ferror(saved->file)) {
        return fail_errno(&saved->flaw, "it cannot be read");
    }
    if (bytes <= sizeof recorded) {
        return fail(&saved->flaw, FAIL_STORAGE, NULL, "it is cut short");
    }
    saved->position = 0;
    saved->length = bytes - sizeof recorded;
    memcpy(&recorded, saved->block + saved->length, sizeof recorded);
    saved->checksum = (uint32_t)crc32_z(saved->checksum, saved->block, saved->length);
    return saved->checksum == recorded ||
           fail(&saved->flaw, FAIL_STORAGE, NULL, "it is damaged or cut short");
}

static bool next_block(checkpoint *saved)
{
    run_control_await_disk(saved->run->control);
    const bool is_ready = saved->is_restoring ? read_block(saved) : write_block(saved, false);
    return is_ready && run_keep_going(saved->run);
}

/* Copies between some memory and a part of the block, in the checkpoint's direction. */
typedef bool block_copier(checkpoint *saved, void *memory, void *in_block, size_t bytes);

static bool copy_on_host(checkpoint *saved, void *memory, void *in_block, size_t bytes)
{
    if (saved->is_restoring) {
        memcpy(memory, in_block, bytes);
    } else {
        memcpy(in_block, memory, bytes);
    }
    return true;
}

static bool copy_on_device(checkpoint *saved, void *memory, void *in_block, size_t bytes)
{
    device_stream *const stream = saved->run->stream;
    if (saved->is_restoring) {
        device_write(stream, memory, in_block, bytes);
        return device_wait(stream);
    }
    return device_read(stream, in_block, memory, bytes);
}

static bool copy_through_blocks(checkpoint *saved, block_copier *copy, char *memory, size_t bytes)
{
    for (size_t copied = 0; copied < bytes;) {
        if (saved->position == saved->length && !next_block(saved)) {
            return false;
        }
        const size_t room = saved->length - saved->position;
        const size_t part = bytes - copied < room ? bytes - copied : room;
        if (!copy(saved, memory + copied, saved->block + saved->position, part)) {
            return false;
        }
        saved->position += part;
        copied += part;
    }
    return true;
}

bool checkpoint_host(checkpoint *saved, void *memory, size_t bytes)
{
    return copy_through_blocks(saved, copy_on_host, memory, bytes);
}

bool checkpoint_device(checkpoint *saved, void *memory, size_t bytes)
{
    return copy_through_blocks(saved, copy_on_device, memory, bytes);
}

bool checkpoint_tie_to_backend(checkpoint *saved)
{
    const backend own = saved->run->stream->owner->type;
    backend recorded = own;
    if (!checkpoint_host(saved, &recorded, sizeof recorded)) {
        return false;
    }
    return recorded == own ||
           fail(&saved->flaw, FAIL_STORAGE, NULL, "it is from another back end, which rounds differently");
}

bool checkpoint_end(checkpoint *saved)
{
    run_control_await_disk(saved->run->control);
    if (!saved->is_restoring) {
        return write_block(saved, true);
    }
    return (saved->position == saved->length && fgetc(saved->file) == EOF) ||
           fail(&saved->flaw, FAIL_STORAGE, NULL, "it holds more than the job's state");
}
