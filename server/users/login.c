#include "server/users/login.h"

#include "protocol/base/memory.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_NAME_LENGTH = 64,
    MAX_GROUPS = 4096,
    ENTRY_BYTES = 1 << 20 /* a large group lists all its members */
};

bool login_is_valid(const char *name)
{
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@$\\");
    return length > 0 && length <= MAX_NAME_LENGTH && name[length] == '\0';
}

static bool find_group(const char *name, gid_t *id)
{
    char *const buffer = must_allocate(ENTRY_BYTES);
    struct group entry;
    struct group *found = NULL;
    getgrnam_r(name, &entry, buffer, ENTRY_BYTES, &found);
    *id = found != NULL ? entry.gr_gid : 0;
    free(buffer);
    return found != NULL;
}

bool group_exists(const char *name)
{
    return find_group(name, &(gid_t){0});
}

static bool is_in_group(const struct passwd *account, const char *group)
{
    gid_t wanted = 0;
    gid_t groups[MAX_GROUPS];
    int count = MAX_GROUPS;
    if (group == NULL || !find_group(group, &wanted) ||
        getgrouplist(account->pw_name, account->pw_gid, groups, &count) < 0) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        if (groups[i] == wanted) {
            return true;
        }
    }
    return false;
}

bool uid_is_privileged(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

login login_of_uid(uid_t uid, const char *admin_group)
{
    char *const buffer = must_allocate(ENTRY_BYTES);
    struct passwd entry;
    struct passwd *found = NULL;
    getpwuid_r(uid, &entry, buffer, ENTRY_BYTES, &found);
    const bool has_name = found != NULL && login_is_valid(found->pw_name);
    const login result = {has_name ? must_copy(found->pw_name) : must_format("%u", uid),
                          uid_is_privileged(uid) || (found != NULL && is_in_group(found, admin_group))};
    free(buffer);
    return result;
}

bool login_is_admin(const char *name, const char *admin_group)
{
    char *const buffer = must_allocate(ENTRY_BYTES);
    struct passwd entry;
    struct passwd *found = NULL;
    getpwnam_r(name, &entry, buffer, ENTRY_BYTES, &found);
    const bool is_admin =
        found != NULL && (uid_is_privileged(found->pw_uid) || is_in_group(found, admin_group));
    free(buffer);
    return is_admin;
}
