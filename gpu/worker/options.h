/* The command line of gpusim-worker. */
#pragma once

#include "protocol/job/backend.h"

#include <jansson.h>
#include <stdbool.h>

enum {
    EXIT_USAGE = 2,
    EXIT_PARKED = 3
};

typedef struct {
    backend type;
    int index;
    int streams;
    json_t *inputs; /* a path for each key */
    const char *checkpoints;
    const char *nvrtc;        /* or NULL */
    const char *kernel_cache; /* or NULL */
} worker_options;

extern const char WORKER_USAGE[];

/* Leaves `optind` at the first operand. The caller releases `inputs`, whether or not this succeeds. */
bool worker_options_parse(worker_options *chosen, int argc, char **argv);

bool read_backend(const char *text, backend *type);
