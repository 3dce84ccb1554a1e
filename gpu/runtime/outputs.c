#include "gpu/runtime/outputs.h"

#include "protocol/base/files.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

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

/* stdio treats a short count as an error. */
static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    output_file *const file = cookie;
    if (!disk_meter_add_to_outputs(file->meter, (int64_t)count)) {
        return 0;
    }
    size_t written = 0;
    while (written < count) {
        const ssize_t more = pwrite(file->descriptor, bytes + written, count - written, file->length);
        if (more < 0 && errno != EINTR) {
            break;
        }
        written += more > 0 ? (size_t)more : 0;
        file->length += more > 0 ? more : 0;
    }
    disk_meter_remove_from_outputs(file->meter, (int64_t)(count - written));
    return (ssize_t)written;
}

static int close_file(void *cookie)
{
    const output_file *const file = cookie;
    return close(file->descriptor);
}

static void open_stream(outputs *files, int output, const char *path, int flags)
{
    output_file *const file = &files->backing[output];
    *file = (output_file){files->meter, open(path, flags | O_RDWR | O_CLOEXEC, 0666), 0};
    if (file->descriptor >= 0) {
        files->open[output] =
            fopencookie(file, "w", (cookie_io_functions_t){.write = append, .close = close_file});
        if (files->open[output] == NULL) {
            close(file->descriptor);
        }
    }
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
        fclose(files->open[output]);
        disk_meter_remove_from_outputs(files->meter, files->backing[output].length);
        files->open[output] = NULL;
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

static bool commit_one(outputs *files, int output, json_t *list, failure *why)
{
    FILE *const file = files->open[output];
    const char *const name = files->kinds[output].name;
    char *const temporary = temporary_path(files, output);
    char *const final = must_format("%s/%s", files->folder, name);
    const bool committed = fflush(file) == 0 && !ferror(file) &&
                           fsync(files->backing[output].descriptor) == 0 && rename(temporary, final) == 0;
    if (committed) {
        json_array_append_new(
            list, json_pack("{s:s, s:I}", "name", name, "bytes", (json_int_t)files->backing[output].length));
        fclose(file);
        files->open[output] = NULL;
    } else {
        fail_to_write(files, output, why);
    }
    free(temporary);
    free(final);
    return committed;
}

json_t *outputs_commit(outputs *files, failure *why)
{
    json_t *const list = json_array();
    bool committed = true;
    for (int output = 0; output < MAX_OUTPUTS && committed; output++) {
        committed = files->open[output] == NULL || commit_one(files, output, list, why);
    }
    if (!committed || (files->has_folder && !folder_sync(files->folder, why))) {
        json_decref(list);
        return NULL;
    }
    return list;
}

void outputs_discard(outputs *files)
{
    for (int output = 0; output < MAX_JOB_FILES; output++) {
        discard_one(files, output);
    }
}
