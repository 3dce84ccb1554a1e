#pragma once

#include "protocol/job/backend.h"

/* Runs the daemon's jobs on one device, `streams` at a time, until the daemon goes away. */
_Noreturn void serve(backend type, int index, int streams);

/* Tells the daemon how many GPUs there are. */
_Noreturn void serve_probe(void);
