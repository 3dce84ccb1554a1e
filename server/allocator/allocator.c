#include "server/allocator/allocator.h"

#ifdef GPUSIM_JEMALLOC

#include <jemalloc/jemalloc.h>
#include <stdbool.h>

/* With few arenas, one thread reuses what another has just freed. Huge pages would hold 2 MiB each. */
const char *malloc_conf = "dirty_decay_ms:1000,narenas:2,thp:never";

void allocator_start(void)
{
    bool is_enabled = true; /* in malloc_conf, this could deadlock the start of the process */
    mallctl("background_thread", NULL, NULL, &is_enabled, sizeof is_enabled);
}

#else

void allocator_start(void)
{
}

#endif
