#include "gpu/runtime/checkpoint_outputs.h"

#include "gpu/runtime/checkpoint_file.h"
#include "gpu/runtime/runner.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    NO_COPY = -1
};

/* A pass over a file, which may copy what it reads to the same place in another. */
typedef struct {
    job_run *run;
    const char *name;
    int from;
    int copy;
    failure *flaw;
} file_pass;

static bool extend_by_block(file_prefix *prefix, const file_pass *pass, unsigned char *block, size_t most)
{
    run_await_disk(pass->run);
    const ssize_t count = pread(pass->from, block, most, prefix->length);
    if (count < 0) {
        return fail_errno(pass->flaw, "its %s cannot be read", pass->name);
    }
    if (count == 0) {
        return fail(pass->flaw, FAIL_STORAGE, NULL, "its %s is cut short", pass->name);
    }
    if (pass->copy != NO_COPY && pwrite(pass->copy, block, (size_t)count, prefix->length) != count) {
        return fail_errno(pass->flaw, "its %s cannot be copied", pass->name);
    }
    prefix->checksum = (uint32_t)crc32_z(prefix->checksum, block, (size_t)count);
    prefix->length += count;
    return run_keep_going(pass->run);
}

static bool extend(file_prefix *prefix, const file_pass *pass, int64_t length)
{
    unsigned char *const block = must_allocate(CHECKPOINT_BLOCK_BYTES);
    bool extended = true;
    while (extended && prefix->length < length) {
        const int64_t left = length - prefix->length;
        const size_t most = left < CHECKPOINT_BLOCK_BYTES ? (size_t)left : CHECKPOINT_BLOCK_BYTES;
        extended = extend_by_block(prefix, pass, block, most);
    }
    free(block);
    return extended;
}

bool file_prefix_of_all(file_prefix *whole, job_run *run, const char *path, failure *flaw)
{
    const file_pass pass = {run, "input", open(path, O_RDONLY | O_CLOEXEC), NO_COPY, flaw};
    if (pass.from < 0) {
        return fail_errno(flaw, "its input cannot be opened");
    }
    *whole = (file_prefix){0};
    const bool read = extend(whole, &pass, lseek(pass.from, 0, SEEK_END));
    close(pass.from);
    return read;
}

static char *kept_path(const kept_outputs *self, int output)
{
    return must_format("%s/%s", self->folder, self->files->kinds[output].name);
}

/* The prefix counts as longer only once the new part is on disk. */
static bool extend_durably(file_prefix *prefix, const file_pass *pass, int64_t length)
{
    file_prefix longer = *prefix;
    if (!extend(&longer, pass, length)) {
        return false;
    }
    run_await_disk(pass->run);
    if (fsync(pass->copy != NO_COPY ? pass->copy : pass->from) != 0) {
        return fail_errno(pass->flaw, "its %s cannot be synced", pass->name);
    }
    *prefix = longer;
    return true;
}

static bool save_one(kept_outputs *self, int output, const char *path, failure *flaw)
{
    FILE *const file = self->files->open[output];
    const output_file *const behind = &self->files->behind[output];
    file_prefix *const prefix = &self->prefixes[output];
    file_pass pass = {self->run, self->files->kinds[output].name, behind->descriptor, NO_COPY, flaw};
    run_await_disk(self->run);
    if (fflush(file) != 0) {
        return fail_errno(flaw, "its %s cannot be written", pass.name);
    }
    /* While the prefix is empty, no checkpoint that can be used needs what is there. */
    if (prefix->length == 0 && !output_in(self->linked, output)) {
        unlink(path);
        self->linked |= (output_set)outputs_link_as(self->files, output, path) << output;
    }
    if (output_in(self->linked, output)) {
        return extend_durably(prefix, &pass, behind->length);
    }
    if (!disk_meter_add_to_checkpoint(self->files->meter, behind->length - prefix->length, flaw)) {
        return false;
    }
    pass.copy = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (pass.copy < 0) {
        return fail_errno(flaw, "its %s cannot be copied", pass.name);
    }
    const bool copied = extend_durably(prefix, &pass, behind->length);
    if (!copied && ftruncate(pass.copy, prefix->length) != 0) {
        fail_errno(flaw, "its %s cannot be cut back", pass.name);
    }
    close(pass.copy);
    return copied;
}

json_t *kept_outputs_save(kept_outputs *self, failure *flaw)
{
    json_t *const record = json_object();
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        if (self->files->open[output] == NULL) {
            continue;
        }
        char *const path = kept_path(self, output);
        const bool saved = save_one(self, output, path, flaw);
        free(path);
        if (!saved) {
            json_decref(record);
            return NULL;
        }
        const file_prefix *const prefix = &self->prefixes[output];
        json_object_set_new(record, self->files->kinds[output].name,
                            json_pack("{s:I, s:I}", "length", (json_int_t)prefix->length, "checksum",
                                      (json_int_t)prefix->checksum));
    }
    return record;
}

static bool verify(const file_pass *pass, file_prefix recorded)
{
    file_prefix found = {0};
    if (!extend(&found, pass, recorded.length)) {
        return false;
    }
    return found.checksum == recorded.checksum ||
           fail(pass->flaw, FAIL_STORAGE, NULL, "its %s is damaged", pass->name);
}

/* The output becomes the kept file itself if it can, and otherwise a copy. */
static bool take_over(kept_outputs *self, int output, const char *path, file_pass *pass)
{
    const file_prefix recorded = self->prefixes[output];
    const bool is_linked = outputs_reopen_from(self->files, output, path);
    if (outputs_open(self->files, output, &self->run->why) == NULL) {
        return false;
    }
    self->linked |= (output_set)is_linked << output;
    pass->copy = is_linked ? NO_COPY : self->files->behind[output].descriptor;
    if (!verify(pass, recorded)) {
        return false;
    }
    run_await_disk(self->run);
    return outputs_set_length(self->files, output, recorded.length, &self->run->why);
}

static bool restore_one(kept_outputs *self, int output, const char *path, failure *flaw)
{
    file_pass pass = {self->run, self->files->kinds[output].name, open(path, O_RDONLY | O_CLOEXEC), NO_COPY,
                      flaw};
    if (pass.from < 0) {
        return fail_errno(flaw, "its %s cannot be opened", pass.name);
    }
    const bool restored = take_over(self, output, path, &pass);
    close(pass.from);
    return restored;
}

bool kept_outputs_restore(kept_outputs *self, const json_t *record, failure *flaw)
{
    bool restored = true;
    for (int output = 0; restored && self->files->kinds[output].name != NULL; output++) {
        const json_t *const entry = json_object_get(record, self->files->kinds[output].name);
        if (entry != NULL) {
            self->prefixes[output] =
                (file_prefix){json_integer_at(entry, "length"), (uint32_t)json_integer_at(entry, "checksum")};
            char *const path = kept_path(self, output);
            restored = restore_one(self, output, path, flaw);
            free(path);
        }
    }
    if (!restored) {
        *self = (kept_outputs){self->run, self->files, .folder = self->folder};
    }
    return restored;
}
