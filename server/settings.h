/* The daemon's settings. Each is both a flag and a key of the configuration file, and the flag wins. */
#pragma once

#include "protocol/failure.h"

#include <stdint.h>
#include <stdio.h>

enum {
    MOST_GPUS = 64,
    MOST_STREAMS = 32
};

/* A limit of 0 is no limit. */
typedef struct {
    char *listen;
    char *state_dir;
    char *worker;
    int backend;
    int auth;
    uint64_t devices; /* bit i stands for GPU i; 0 for all of them */
    int64_t streams;
    int64_t gpu_memory;
    int64_t host_memory;
    int64_t max_spec;
    int64_t max_upload;
    int64_t max_queued;
    int64_t disk_quota;
    double max_timeout;
    double hang_timeout;
    double keep_days;

    bool wants_help;
    bool wants_version;
} settings;

/* Call settings_free afterwards, whether or not it succeeds. */
bool settings_read(settings *chosen, int argc, char **argv, failure *why);
void settings_free(settings *chosen);

void settings_print_help(FILE *out);

/* The `limits` of /status. */
json_t *settings_limits(const settings *chosen);
