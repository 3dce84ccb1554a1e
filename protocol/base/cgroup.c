/* libuv reads cgroup v2 only from 1.45, and then not the groups above a process's own. */
#include "protocol/base/cgroup.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cgroup v1 writes no limit as a number just below 2^63, and v2 as "max". */
static const int64_t UNLIMITED = INT64_C(1) << 62;

static int64_t read_limit(const char *folder, const char *name)
{
    char *const path = must_format("%s/%s", folder, name);
    FILE *const file = fopen(path, "re");
    free(path);
    if (file == NULL) {
        return UNLIMITED;
    }
    char text[32];
    const int64_t limit = fgets(text, sizeof text, file) != NULL ? strtoll(text, NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : UNLIMITED;
}

/* A container may be told its group's path on the host, yet have that group mounted as the root. */
static int64_t lowest_limit(const char *mount, const char *hierarchy, const char *group, const char *name)
{
    char *const folder = must_format("%s%s%s/", mount, hierarchy, group);
    char *const below_root = folder + strlen(mount) + strlen(hierarchy);
    int64_t lowest = UNLIMITED;
    for (char *slash = strrchr(below_root, '/'); slash != NULL; slash = strrchr(below_root, '/')) {
        *slash = '\0';
        lowest = lesser(lowest, read_limit(folder, name));
    }
    free(folder);
    return lowest;
}

/* A line is "ID:CONTROLLERS:PATH", with no controllers for v2. */
static int64_t limit_of_line(char *line, const char *mount)
{
    strsep(&line, ":");
    const char *const controllers = strsep(&line, ":");
    const char *const group = strsep(&line, "\n");
    if (group == NULL) {
        return UNLIMITED;
    }
    if (*controllers == '\0') {
        /* Past memory.high a process is not killed, but is slowed almost to a stop. */
        return lesser(lowest_limit(mount, "", group, "memory.max"),
                      lowest_limit(mount, "", group, "memory.high"));
    }
    return strcmp(controllers, "memory") == 0 ? lowest_limit(mount, "/memory", group, "memory.limit_in_bytes")
                                              : UNLIMITED;
}

int64_t cgroup_memory_limit_in(const char *membership_path, const char *mount)
{
    FILE *const membership = fopen(membership_path, "re");
    if (membership == NULL) {
        return 0;
    }
    int64_t lowest = UNLIMITED;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, membership) > 0) {
        lowest = lesser(lowest, limit_of_line(line, mount));
    }
    free(line);
    fclose(membership);
    return lowest < UNLIMITED ? lowest : 0;
}

int64_t cgroup_memory_limit(void)
{
    return cgroup_memory_limit_in("/proc/self/cgroup", "/sys/fs/cgroup");
}
