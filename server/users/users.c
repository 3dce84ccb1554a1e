#include "server/users/users.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

user *users_find(users *all, const char *name)
{
    user *const *const node = tfind(&name, &all->by_name, compare_names);
    if (node != NULL) {
        return *node;
    }
    user *const added = must_allocate(sizeof *added);
    added->name = must_copy(name);
    added->number = ++all->count;
    SLIST_INSERT_HEAD(&all->latest_first, added, link);
    if (tsearch(added, &all->by_name, compare_names) == NULL) {
        abort(); /* out of memory */
    }
    return added;
}

static void free_user(void *memory)
{
    user *const self = memory;
    free(self->name);
    free(self);
}

void users_free(users *all)
{
    tdestroy(all->by_name, free_user);
}

bool caller_check_token(const caller *self, failure *why)
{
    if (self->expires_at != 0 && clock_microseconds_since_1970() >= self->expires_at) {
        return fail(why, FAIL_UNAUTHORIZED, NULL,
                    "the token has expired; gpusimctl token create makes another");
    }
    return !self->is_revoked || fail(why, FAIL_UNAUTHORIZED, NULL,
                                     "the token has been revoked; gpusimctl token create makes another");
}

bool caller_owns(const caller *self, const char *owner)
{
    return self->is_admin || strcmp(self->who->name, owner) == 0;
}

bool caller_check(const caller *self, const char *owner, const char *noun, int64_t id, failure *why)
{
    return caller_owns(self, owner) ||
           fail(why, FAIL_FORBIDDEN, NULL, "%s %" PRId64 " belongs to %s, and you are %s", noun, id, owner,
                self->who->name);
}

const char *caller_scope(const caller *self)
{
    return self->is_admin ? NULL : self->who->name;
}
