#include "server/api/preflight.h"

#include "protocol/base/memory.h"
#include "server/users/login.h"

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

static bool validate_state_dir(const settings *config, failure *why)
{
    const int error = folder_error(config->state_dir);
    const bool is_service = getenv("STATE_DIRECTORY") != NULL;
    return error == 0 ||
           fail(why, FAIL_INVALID, NULL, "cannot write to the state directory %s: %s%s", config->state_dir,
                strerror(error),
                is_service ? "; it must belong to the service's user, and be in the unit's BindPaths" : "");
}

/* A bare name is looked for in $PATH when it is started, and with Slurm only the nodes need the program. */
static bool validate_worker(const settings *config, failure *why)
{
    return config->executor != EXECUTOR_LOCAL || strchr(config->worker, '/') == NULL ||
           access(config->worker, X_OK) == 0 ||
           fail(why, FAIL_INVALID, NULL, "cannot start the worker %s: %s", config->worker, strerror(errno));
}

static bool validate_admin_group(const settings *config, failure *why)
{
    return config->admin_group == NULL || group_exists(config->admin_group) ||
           fail(why, FAIL_INVALID, NULL, "admin_group names \"%.60s\", and there is no such group",
                config->admin_group);
}

bool preflight_validate(const settings *config, failure *why)
{
    return validate_admin_group(config, why) && validate_state_dir(config, why) &&
           validate_worker(config, why);
}
