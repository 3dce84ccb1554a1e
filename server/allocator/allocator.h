/*
 * The daemon allocates with jemalloc, unless a sanitizer does. Its threads free each other's small blocks.
 * glibc either takes a lock for each of those, or keeps the memory of every large spec that it has parsed.
 */
#pragma once

/* Has freed memory returned to the system within a second, also while the daemon is idle. */
void allocator_start(void);
