#include "protocol/base/files.h"

#include "protocol/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS = 8
};

bool folder_sync(const char *path, failure *why)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = (folder >= 0 && fsync(folder) == 0) || fail_errno(why, "cannot sync a folder");
    if (folder >= 0) {
        close(folder);
    }
    return synced;
}

static bool create_one(const char *path, failure *why)
{
    if (mkdir(path, 0777) != 0) {
        return errno == EEXIST || fail_errno(why, "cannot create a folder");
    }
    char *const parent = must_format("%s/..", path);
    const bool synced = folder_sync(parent, why);
    free(parent);
    return synced;
}

bool folder_create(const char *path, failure *why)
{
    char *const partial = must_format("%s/", path);
    bool created = true;
    for (char *slash = strchr(partial + 1, '/'); slash != NULL && created; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        created = create_one(partial, why);
        *slash = '/';
    }
    free(partial);
    return created;
}

void file_start_writeback(int descriptor, int64_t old_length, int64_t new_length)
{
    const int64_t from = old_length / WRITEBACK_BYTES * WRITEBACK_BYTES;
    const int64_t to = new_length / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (to > from) {
        sync_file_range(descriptor, from, to - from, SYNC_FILE_RANGE_WRITE);
    }
}

bool file_write(const char *path, const char *text, failure *why)
{
    FILE *const file = fopen(path, "we");
    const bool is_written = file != NULL && fputs(text, file) >= 0;
    return (file != NULL && fclose(file) == 0 && is_written) || fail_errno(why, "cannot write %s", path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
