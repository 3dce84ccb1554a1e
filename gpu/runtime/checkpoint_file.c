#include "gpu/runtime/checkpoint_file.h"

#include "gpu/runtime/runner.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BLOCKS_BETWEEN_SYNCS = 128 /* so that no one sync keeps a cancel waiting for long */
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
    saved->checksum = (uint32_t)crc32_z(saved->checksum, saved->block, saved->place);
    memcpy(saved->block + saved->place, &saved->checksum, sizeof saved->checksum);
    const size_t bytes = saved->place + sizeof saved->checksum;
    saved->place = 0;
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
    saved->place = 0;
    saved->length = bytes - sizeof recorded;
    memcpy(&recorded, saved->block + saved->length, sizeof recorded);
    saved->checksum = (uint32_t)crc32_z(saved->checksum, saved->block, saved->length);
    return saved->checksum == recorded ||
           fail(&saved->flaw, FAIL_STORAGE, NULL, "it is damaged or cut short");
}

static bool turn_block(checkpoint *saved)
{
    run_await_disk(saved->run);
    const bool turned = saved->is_restoring ? read_block(saved) : write_block(saved, false);
    return turned && run_keep_going(saved->run);
}

/* Between some memory and a part of the block, in the checkpoint's direction. */
typedef bool mover(checkpoint *saved, void *memory, void *in_block, size_t bytes);

static bool move_on_host(checkpoint *saved, void *memory, void *in_block, size_t bytes)
{
    if (saved->is_restoring) {
        memcpy(memory, in_block, bytes);
    } else {
        memcpy(in_block, memory, bytes);
    }
    return true;
}

static bool move_on_device(checkpoint *saved, void *memory, void *in_block, size_t bytes)
{
    device_stream *const stream = saved->run->stream;
    if (saved->is_restoring) {
        device_write(stream, memory, in_block, bytes);
        return device_wait(stream);
    }
    return device_read(stream, in_block, memory, bytes);
}

static bool move_through_blocks(checkpoint *saved, mover *move, char *memory, size_t bytes)
{
    for (size_t moved = 0; moved < bytes;) {
        if (saved->place == saved->length && !turn_block(saved)) {
            return false;
        }
        const size_t room = saved->length - saved->place;
        const size_t part = bytes - moved < room ? bytes - moved : room;
        if (!move(saved, memory + moved, saved->block + saved->place, part)) {
            return false;
        }
        saved->place += part;
        moved += part;
    }
    return true;
}

bool checkpoint_host(checkpoint *saved, void *memory, size_t bytes)
{
    return move_through_blocks(saved, move_on_host, memory, bytes);
}

bool checkpoint_device(checkpoint *saved, void *memory, size_t bytes)
{
    return move_through_blocks(saved, move_on_device, memory, bytes);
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
    run_await_disk(saved->run);
    if (!saved->is_restoring) {
        return write_block(saved, true);
    }
    return (saved->place == saved->length && fgetc(saved->file) == EOF) ||
           fail(&saved->flaw, FAIL_STORAGE, NULL, "it holds more than the job's state");
}
