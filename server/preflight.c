#include "server/preflight.h"

#include "protocol/base/memory.h"
#include "server/users/identity.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* 0 if files can be made in the folder, once the missing part of its path has been; else an errno. */
static int folder_error(const char *path)
{
    char *const copy = must_copy(path);
    int error = 0;
    for (char *folder = copy;; folder = dirname(folder)) {
        char *const inside = must_format("%s/.", folder);
        error = access(inside, W_OK | X_OK) == 0 ? 0 : errno;
        free(inside);
        if (error != ENOENT || strcmp(folder, ".") == 0) {
            break;
        }
    }
    free(copy);
    return error;
}

static bool validate_state_dir(const settings *chosen, failure *why)
{
    const int error = folder_error(chosen->state_dir);
    const bool is_service = getenv("STATE_DIRECTORY") != NULL;
    return error == 0 ||
           fail(why, FAIL_INVALID, NULL, "cannot write to the state directory %s: %s%s", chosen->state_dir,
                strerror(error),
                is_service ? "; it must belong to the service's user, and be in the unit's BindPaths" : "");
}

/* A bare name is looked for in $PATH when it is started, and with Slurm only the nodes need the program. */
static bool validate_worker(const settings *chosen, failure *why)
{
    return chosen->executor != EXECUTOR_LOCAL || strchr(chosen->worker, '/') == NULL ||
           access(chosen->worker, X_OK) == 0 ||
           fail(why, FAIL_INVALID, NULL, "cannot start the worker %s: %s", chosen->worker, strerror(errno));
}

bool preflight_validate(const settings *chosen, failure *why)
{
    return identity_check_group(chosen, why) && validate_state_dir(chosen, why) &&
           validate_worker(chosen, why);
}
