#include "tests/support/footprint.h"

#include "tests/support/basics.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

static double resident_mb(pid_t pid)
{
    static const char LABEL[] = "VmRSS:";
    FILE *const status = fopen(text_of("/proc/%d/status", (int)pid), "re");
    char line[256];
    while (status != NULL && fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, LABEL, strlen(LABEL)) == 0) {
            fclose(status);
            return strtod(line + strlen(LABEL), NULL) * 1024 / 1e6;
        }
    }
    give_up("process %d has ended", (int)pid);
}

static int descriptors(pid_t pid)
{
    DIR *const folder = opendir(text_of("/proc/%d/fd", (int)pid));
    if (folder == NULL) {
        give_up("cannot list the descriptors of process %d", (int)pid);
    }
    int count = 0;
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

footprint footprint_of(pid_t pid)
{
    return (footprint){resident_mb(pid), descriptors(pid)};
}
