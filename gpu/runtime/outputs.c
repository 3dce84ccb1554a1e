#include "gpu/runtime/outputs.h"

#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 64 << 10 /* with stdio's 8 KiB, the calls would cost more than the copying */
};

bool outputs_exists(const outputs *files, int output)
{
    int count = 0;
    while (files->kinds[count].name != NULL) {
        count++;
    }
    return output < count || output >= MAX_OUTPUTS;
}

phrase outputs_name(const outputs *files, int output)
{
    phrase name;
    if (output < MAX_OUTPUTS) {
        snprintf(name.text, sizeof name.text, "%s", files->kinds[output].name);
    } else {
        snprintf(name.text, sizeof name.text, "scratch-%d", output - MAX_OUTPUTS);
    }
    return name;
}

static char *temporary_path(const outputs *files, int output)
{
    return must_format("%s/%s.part", files->folder, outputs_name(files, output).text);
}

static bool fail_to_write(const outputs *files, int output, failure *why)
{
    const phrase name = outputs_name(files, output);
    if (files->meter->refusal.code != FAIL_NONE) {
        return fail(why, FAIL_STORAGE, NULL, "cannot write %s: %s", name.text, files->meter->refusal.detail);
    }
    return fail_errno(why, "cannot write %s", name.text);
}

/* Appends at most what fills the current block of writeback. Returns as write does. */
static ssize_t append_some(output_file *file, const char *bytes, size_t count)
{
    const int64_t room = WRITEBACK_BYTES - file->length % WRITEBACK_BYTES;
    const ssize_t written =
        pwrite(file->descriptor, bytes, (size_t)lesser((int64_t)count, room), file->length);
    if (written <= 0) {
        return written;
    }
    if (!file->is_scratch) {
        file_start_writeback(file->descriptor, file->length, file->length + written);
    }
    file->length += written;
    return written;
}

/* stdio treats a short count as an error. */
static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    output_file *const file = cookie;
    if (!disk_meter_add_to_outputs(file->meter, (int64_t)count)) {
        return 0;
    }
    size_t written = 0;
    while (written < count) {
        const ssize_t more = append_some(file, bytes + written, count - written);
        if (more < 0 && errno != EINTR) {
            break;
        }
        written += more > 0 ? (size_t)more : 0;
    }
    disk_meter_remove_from_outputs(file->meter, (int64_t)(count - written));
    return (ssize_t)written;
}

static void open_stream(outputs *files, int output, const char *path, int flags)
{
    output_file *const file = &files->backing[output];
    *file = (output_file){files->meter, open(path, flags | O_RDWR | O_CLOEXEC, 0666),
                          .is_scratch = output >= MAX_OUTPUTS};
    if (file->descriptor < 0) {
        return;
    }
    files->open[output] = fopencookie(file, "w", (cookie_io_functions_t){.write = append});
    if (files->open[output] == NULL) {
        close(file->descriptor);
        return;
    }
    file->buffer = must_resize(NULL, BUFFER_BYTES);
    setvbuf(files->open[output], file->buffer, _IOFBF, BUFFER_BYTES);
    __fsetlocking(files->open[output], FSETLOCKING_BYCALLER); /* only the job's thread writes */
}

static void close_stream(outputs *files, int output)
{
    fclose(files->open[output]);
    files->open[output] = NULL;
    close(files->backing[output].descriptor);
    free(files->backing[output].buffer);
}

static bool make_folder(outputs *files, failure *why)
{
    files->has_folder = files->has_folder || folder_create(files->folder, why);
    return files->has_folder;
}

static void discard_one(outputs *files, int output)
{
    if (files->open[output] != NULL) {
        __fpurge(files->open[output]);
        close_stream(files, output);
        disk_meter_remove_from_outputs(files->meter, files->backing[output].length);
        char *const path = temporary_path(files, output);
        unlink(path);
        free(path);
    }
}

FILE *outputs_open(outputs *files, int output, failure *why)
{
    if (files->open[output] != NULL) {
        return files->open[output];
    }
    if (!make_folder(files, why)) {
        return NULL;
    }
    char *const path = temporary_path(files, output);
    unlink(path); /* a killed run may have left a link to a checkpoint's file, which must not be emptied */
    open_stream(files, output, path, O_CREAT | O_TRUNC);
    if (files->open[output] == NULL) {
        fail_to_write(files, output, why);
    }
    free(path);
    return files->open[output];
}

bool outputs_read(outputs *files, int output, int64_t offset, void *bytes, size_t count, failure *why)
{
    FILE *const file = outputs_open(files, output, why);
    if (file == NULL) {
        return false;
    }
    if (fflush(file) != 0) {
        return fail_to_write(files, output, why);
    }
    for (size_t done = 0; done < count;) {
        const ssize_t more = pread(files->backing[output].descriptor, (char *)bytes + done, count - done,
                                   offset + (int64_t)done);
        if (more < 0) {
            return fail_errno(why, "cannot read %s", outputs_name(files, output).text);
        }
        if (more == 0) {
            return fail(why, FAIL_STORAGE, NULL, "%s is cut short", outputs_name(files, output).text);
        }
        done += (size_t)more;
    }
    return true;
}

bool outputs_link_as(const outputs *files, int output, const char *path)
{
    char *const own = temporary_path(files, output);
    const bool linked = link(own, path) == 0;
    free(own);
    return linked;
}

bool outputs_reopen_from(outputs *files, int output, const char *path)
{
    discard_one(files, output);
    char *const own = temporary_path(files, output);
    failure ignored; /* outputs_open will report it */
    if (make_folder(files, &ignored) && link(path, own) == 0) {
        open_stream(files, output, own, 0);
    }
    free(own);
    return files->open[output] != NULL;
}

bool outputs_set_length(outputs *files, int output, int64_t length, failure *why)
{
    output_file *const file = &files->backing[output];
    if (!allowance_take(&files->meter->quota, length, &files->meter->refusal)) {
        return fail_to_write(files, output, why);
    }
    file->length = length;
    return ftruncate(file->descriptor, length) == 0 || fail_to_write(files, output, why);
}

bool outputs_check(const outputs *files, failure *why)
{
    for (int output = 0; output < MAX_JOB_FILES; output++) {
        if (files->open[output] != NULL && ferror(files->open[output])) {
            return fail_to_write(files, output, why);
        }
    }
    return true;
}

/* Sends the rest of the file to the disk, without waiting. */
static bool flush(outputs *files, int output)
{
    if (fflush(files->open[output]) != 0 || ferror(files->open[output])) {
        return false;
    }
    sync_file_range(files->backing[output].descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool sync_to_disk(outputs *files, int output)
{
    return fsync(files->backing[output].descriptor) == 0;
}

static bool give_final_name(outputs *files, int output)
{
    char *const temporary = temporary_path(files, output);
    char *const final = must_format("%s/%s", files->folder, files->kinds[output].name);
    const bool is_renamed = rename(temporary, final) == 0;
    free(temporary);
    free(final);
    return is_renamed;
}

static bool for_each_open(outputs *files, bool (*act)(outputs *files, int output), failure *why)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        if (files->open[output] != NULL && !act(files, output)) {
            return fail_to_write(files, output, why);
        }
    }
    return true;
}

/* Each step is done for all files before the next, so that they share the disk's time and its journal's
 * commits. */
json_t *outputs_commit(outputs *files, failure *why)
{
    if (!for_each_open(files, flush, why) || !for_each_open(files, sync_to_disk, why) ||
        !for_each_open(files, give_final_name, why) ||
        (files->has_folder && !folder_sync(files->folder, why))) {
        return NULL;
    }
    json_t *const list = json_array();
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        if (files->open[output] != NULL) {
            json_array_append_new(list, json_pack("{s:s, s:I}", "name", files->kinds[output].name, "bytes",
                                                  (json_int_t)files->backing[output].length));
            close_stream(files, output);
        }
    }
    return list;
}

void outputs_discard(outputs *files)
{
    for (int output = 0; output < MAX_JOB_FILES; output++) {
        discard_one(files, output);
    }
}
