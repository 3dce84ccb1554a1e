#include "server/store/folders.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool take_lock(folders *state, failure *why)
{
    char *const path = folders_path(state, "lock");
    state->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    free(path);
    if (state->lock >= 0 && flock(state->lock, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    return errno == EWOULDBLOCK ? fail(why, FAIL_CONFLICT, NULL, "another gpusimd is using it")
                                : fail_errno(why, "cannot lock it");
}

static bool create(const folders *state, const char *name, bool empty, failure *why)
{
    char *const path = folders_path(state, name);
    if (empty) {
        folder_remove(path);
    }
    const bool created = folder_create(path, why);
    free(path);
    return created;
}

static bool find_root(folders *state, const char *path, failure *why)
{
    state->root = realpath(path, NULL);
    if (state->root == NULL) {
        return fail_errno(why, "cannot open it");
    }
    /* Workers are told their paths in JSON. */
    return text_is_utf8(state->root) || fail(why, FAIL_INVALID, NULL, "its path is not UTF-8");
}

bool folders_open(folders *opened, const char *path, failure *why)
{
    *opened = (folders){.lock = -1};
    if (folder_create(path, why) && find_root(opened, path, why) && take_lock(opened, why) &&
        create(opened, "jobs", false, why) && create(opened, "uploads", false, why) &&
        create(opened, "incoming", true, why)) {
        return true;
    }
    return fail(why, why->code, NULL, "the state directory %s: %s", path, why->detail);
}

void folders_close(folders *opened)
{
    if (opened->lock >= 0) {
        close(opened->lock);
    }
    free(opened->root);
}

char *folders_path(const folders *state, const char *relative)
{
    return must_format("%s/%s", state->root, relative);
}

char *folders_job(const folders *state, int64_t job)
{
    return must_format("%s/jobs/%" PRId64, state->root, job);
}

char *folders_attempt(const folders *state, int64_t job, int64_t attempt)
{
    return must_format("%s/jobs/%" PRId64 "/%" PRId64, state->root, job, attempt);
}

char *folders_checkpoints(const folders *state, int64_t job)
{
    return must_format("%s/jobs/%" PRId64 "/checkpoint", state->root, job);
}

char *folders_output(const folders *state, int64_t job, int64_t attempt, const char *name)
{
    return must_format("%s/jobs/%" PRId64 "/%" PRId64 "/%s", state->root, job, attempt, name);
}

char *folders_upload(const folders *state, int64_t upload)
{
    return must_format("%s/uploads/%" PRId64, state->root, upload);
}

json_t *folders_input(const folders *state, const json_t *row)
{
    const int64_t upload = json_integer_at(row, "upload");
    char *const path = upload != 0
                           ? folders_upload(state, upload)
                           : folders_output(state, json_integer_at(row, "producer"),
                                            json_integer_at(row, "attempts"), json_string_at(row, "file"));
    json_t *const text = json_string(path);
    free(path);
    return text;
}

disk_space folders_space(const folders *state)
{
    struct statvfs disk;
    if (fstatvfs(state->lock, &disk) != 0 || disk.f_blocks == 0) {
        return (disk_space){INFINITY, INFINITY};
    }
    const double block = (double)disk.f_frsize;
    return (disk_space){block * (double)disk.f_blocks, block * (double)disk.f_bavail};
}
