#include "gpu/runtime/disk_meter.h"

#include "protocol/base/memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t unshared_bytes_in(const char *path)
{
    DIR *const folder = opendir(path);
    if (folder == NULL) {
        return 0;
    }
    int64_t bytes = 0;
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        struct stat file;
        if (fstatat(dirfd(folder), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) &&
            file.st_nlink == 1) {
            bytes += file.st_size;
        }
    }
    closedir(folder);
    return bytes;
}

void disk_meter_recount(disk_meter *self)
{
    if (self->quota.ask == NULL || self->checkpoints == NULL) {
        return;
    }
    const int64_t found = unshared_bytes_in(self->checkpoints);
    allowance_give_back(&self->quota, self->checkpoint_bytes - found);
    self->checkpoint_bytes = found;
}

bool disk_meter_add_to_checkpoint(disk_meter *self, int64_t bytes, failure *why)
{
    const bool fits = allowance_take(&self->quota, bytes, why);
    self->checkpoint_bytes += fits ? bytes : 0;
    return fits;
}

bool disk_meter_add_to_outputs(disk_meter *self, int64_t bytes)
{
    if (self->refusal.code != FAIL_NONE) {
        return false;
    }
    failure why;
    if (allowance_take(&self->quota, bytes, &why)) {
        return true;
    }
    if (self->checkpoint_bytes == 0) {
        self->refusal = why;
        return false;
    }
    char *const state = must_format("%s/" CHECKPOINT_STATE_NAME, self->checkpoints);
    unlink(state);
    free(state);
    disk_meter_recount(self);
    return allowance_take(&self->quota, bytes, &self->refusal);
}

void disk_meter_remove_from_outputs(disk_meter *self, int64_t bytes)
{
    allowance_give_back(&self->quota, bytes);
}
