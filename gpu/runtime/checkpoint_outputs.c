#include "gpu/runtime/checkpoint_outputs.h"

#include "gpu/runtime/checkpoint_file.h"
#include "gpu/runtime/run_control.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    NO_COPY = -1
};

/* A read through a file, which may also copy it to the same offsets in another. */
typedef struct {
    job_run *run;
    phrase name;
    int from;
    int copy;
    failure *flaw;
} file_scan;

static bool extend_by_block(file_prefix *prefix, const file_scan *scan, unsigned char *block,
                            size_t max_bytes)
{
    run_control_await_disk(scan->run->control);
    const ssize_t count = pread(scan->from, block, max_bytes, prefix->length);
    if (count < 0) {
        return fail_errno(scan->flaw, "its %s cannot be read", scan->name.text);
    }
    if (count == 0) {
        return fail(scan->flaw, FAIL_STORAGE, NULL, "its %s is cut short", scan->name.text);
    }
    if (scan->copy != NO_COPY && pwrite(scan->copy, block, (size_t)count, prefix->length) != count) {
        return fail_errno(scan->flaw, "its %s cannot be copied", scan->name.text);
    }
    prefix->checksum = (uint32_t)crc32_z(prefix->checksum, block, (size_t)count);
    prefix->length += count;
    return run_keep_going(scan->run);
}

static bool extend(file_prefix *prefix, const file_scan *scan, int64_t length)
{
    unsigned char *const block = must_allocate(CHECKPOINT_BLOCK_BYTES);
    bool extended = true;
    while (extended && prefix->length < length) {
        const int64_t left = length - prefix->length;
        const size_t max_bytes = left < CHECKPOINT_BLOCK_BYTES ? (size_t)left : CHECKPOINT_BLOCK_BYTES;
        extended = extend_by_block(prefix, scan, block, max_bytes);
    }
    free(block);
    return extended;
}

bool file_prefix_of_all(file_prefix *whole, job_run *run, const char *path, failure *flaw)
{
    const file_scan scan = {run, {"input"}, open(path, O_RDONLY | O_CLOEXEC), NO_COPY, flaw};
    if (scan.from < 0) {
        return fail_errno(flaw, "its input cannot be opened");
    }
    *whole = (file_prefix){0};
    const bool read = extend(whole, &scan, lseek(scan.from, 0, SEEK_END));
    close(scan.from);
    return read;
}

static char *saved_path(const checkpoint_outputs *self, int output)
{
    return must_format("%s/%s", self->folder, outputs_name(self->files, output).text);
}

/* The prefix counts as longer only once the new part is on disk. */
static bool extend_durably(file_prefix *prefix, const file_scan *scan, int64_t length)
{
    file_prefix longer = *prefix;
    if (!extend(&longer, scan, length)) {
        return false;
    }
    run_control_await_disk(scan->run->control);
    if (fsync(scan->copy != NO_COPY ? scan->copy : scan->from) != 0) {
        return fail_errno(scan->flaw, "its %s cannot be synced", scan->name.text);
    }
    *prefix = longer;
    return true;
}

static bool save_one(checkpoint_outputs *self, int output, const char *path, failure *flaw)
{
    FILE *const file = self->files->open[output];
    const output_file *const backing = &self->files->backing[output];
    file_prefix *const prefix = &self->prefixes[output];
    file_scan scan = {self->run, outputs_name(self->files, output), backing->descriptor, NO_COPY, flaw};
    run_control_await_disk(self->run->control);
    if (fflush(file) != 0) {
        return fail_errno(flaw, "its %s cannot be written", scan.name.text);
    }
    /* While the prefix is empty, no checkpoint that can be used needs what is there. */
    if (prefix->length == 0 && !self->is_linked[output]) {
        unlink(path);
        self->is_linked[output] = outputs_link_as(self->files, output, path);
    }
    if (self->is_linked[output]) {
        return extend_durably(prefix, &scan, backing->length);
    }
    if (!disk_meter_add_to_checkpoint(self->files->meter, backing->length - prefix->length, flaw)) {
        return false;
    }
    scan.copy = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (scan.copy < 0) {
        return fail_errno(flaw, "its %s cannot be copied", scan.name.text);
    }
    const bool copied = extend_durably(prefix, &scan, backing->length);
    if (!copied && ftruncate(scan.copy, prefix->length) != 0) {
        fail_errno(flaw, "its %s cannot be cut back", scan.name.text);
    }
    close(scan.copy);
    return copied;
}

json_t *checkpoint_outputs_save(checkpoint_outputs *self, failure *flaw)
{
    json_t *const record = json_object();
    for (int output = 0; output < MAX_JOB_FILES; output++) {
        if (self->files->open[output] == NULL) {
            continue;
        }
        char *const path = saved_path(self, output);
        const bool saved = save_one(self, output, path, flaw);
        free(path);
        if (!saved) {
            json_decref(record);
            return NULL;
        }
        const file_prefix *const prefix = &self->prefixes[output];
        json_object_set_new(record, outputs_name(self->files, output).text,
                            json_pack("{s:I, s:I}", "length", (json_int_t)prefix->length, "checksum",
                                      (json_int_t)prefix->checksum));
    }
    return record;
}

static bool verify(const file_scan *scan, file_prefix recorded)
{
    file_prefix found = {0};
    if (!extend(&found, scan, recorded.length)) {
        return false;
    }
    return found.checksum == recorded.checksum ||
           fail(scan->flaw, FAIL_STORAGE, NULL, "its %s is damaged", scan->name.text);
}

/* The output becomes a hard link to the saved file if it can, and otherwise a copy. */
static bool reopen_and_verify(checkpoint_outputs *self, int output, const char *path, file_scan *scan)
{
    const file_prefix recorded = self->prefixes[output];
    const bool is_linked = outputs_reopen_from(self->files, output, path);
    if (outputs_open(self->files, output, &self->run->why) == NULL) {
        return false;
    }
    self->is_linked[output] = is_linked;
    scan->copy = is_linked ? NO_COPY : self->files->backing[output].descriptor;
    if (!verify(scan, recorded)) {
        return false;
    }
    run_control_await_disk(self->run->control);
    return outputs_set_length(self->files, output, recorded.length, &self->run->why);
}

static bool restore_one(checkpoint_outputs *self, int output, const char *path, failure *flaw)
{
    file_scan scan = {self->run, outputs_name(self->files, output), open(path, O_RDONLY | O_CLOEXEC), NO_COPY,
                      flaw};
    if (scan.from < 0) {
        return fail_errno(flaw, "its %s cannot be opened", scan.name.text);
    }
    const bool restored = reopen_and_verify(self, output, path, &scan);
    close(scan.from);
    return restored;
}

/* NULL unless the checkpoint has this file. */
static const json_t *entry_for(const checkpoint_outputs *self, const json_t *record, int output)
{
    return outputs_exists(self->files, output)
               ? json_object_get(record, outputs_name(self->files, output).text)
               : NULL;
}

bool checkpoint_outputs_restore(checkpoint_outputs *self, const json_t *record, failure *flaw)
{
    bool restored = true;
    for (int output = 0; restored && output < MAX_JOB_FILES; output++) {
        const json_t *const entry = entry_for(self, record, output);
        if (entry != NULL) {
            self->prefixes[output] =
                (file_prefix){json_integer_at(entry, "length"), (uint32_t)json_integer_at(entry, "checksum")};
            char *const path = saved_path(self, output);
            restored = restore_one(self, output, path, flaw);
            free(path);
        }
    }
    if (!restored) {
        *self = (checkpoint_outputs){self->run, self->files, .folder = self->folder};
    }
    return restored;
}
