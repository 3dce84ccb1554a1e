/* What a container or a systemd unit allows this process. */
#pragma once

#include <stdint.h>

/* The lowest memory limit of its control group and those above it, in bytes; 0 if there is none. */
int64_t cgroup_memory_limit(void);

/* The same, given a copy of /proc/self/cgroup and the folder that stands for /sys/fs/cgroup. */
int64_t cgroup_memory_limit_in(const char *membership_path, const char *mount);
