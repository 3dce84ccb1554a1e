/* What a running process holds, from /proc. */
#pragma once

#include <sys/types.h>

typedef struct {
    double resident_mb;
    int descriptors;
} footprint;

footprint footprint_of(pid_t pid);
