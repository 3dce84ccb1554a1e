#include "server/store/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Twice what SQLite lets its log grow to between checkpoints. */
static const off_t RESERVE_BYTES = 8 << 20;

bool reserve_acquire(reserve *self, failure *why)
{
    if (self->is_held) {
        return true;
    }
    const int file = open(self->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const int error = file >= 0 ? posix_fallocate(file, 0, RESERVE_BYTES) : errno;
    if (file >= 0) {
        close(file);
    }
    self->is_held = error == 0;
    if (!self->is_held) {
        unlink(self->path);
        errno = error;
        fail_errno(why, "the job store takes nothing new until there is room; delete some jobs or uploads");
    }
    return self->is_held;
}

void reserve_release(reserve *self)
{
    self->is_held = false;
    unlink(self->path);
}
