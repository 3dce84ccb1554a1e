/* The daemon's settings. Each is both a flag and a key of the configuration file, and the flag wins. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>
#include <stdio.h>

enum {
    MAX_STREAMS = 32, /* of a device */
    MAX_GPUS = 64,
    MAX_CPU_WORKERS = 16,
    MAX_DEVICES = MAX_GPUS + MAX_CPU_WORKERS
};

enum {
    AUTH_UNSET = -1,
    AUTH_NONE,
    AUTH_TOKEN,
    AUTH_PERSONAL /* never given: only the daemon's own account and root get in */
};

enum {
    EXECUTOR_LOCAL,
    EXECUTOR_SLURM
};

/* A limit of 0 is no limit. */
typedef struct {
    char *listen;
    char *socket;
    char *tls_cert;
    char *tls_key;
    char *admin_group;
    char *state_dir;
    char *worker;
    char *nvrtc; /* NULL leaves it to the worker */
    int backend;
    int auth;         /* if it is not given, settled once the address is known */
    uint64_t devices; /* bit i stands for GPU i; 0 for all of them */
    int64_t streams;
    int64_t cpu_workers;
    int64_t gpu_memory;
    int64_t host_memory;
    int64_t request_memory;
    int64_t max_spec;
    int64_t max_upload;
    int64_t max_queued;
    int64_t max_requests;
    int64_t disk_quota;
    double max_timeout;
    double max_check_time;
    double client_timeout;
    double hang_timeout;
    double turn;
    double checkpoint_interval;
    double keep_days;

    int executor;
    char *slurm_partition;
    char *slurm_account;
    char *slurm_gres;
    char *slurm_options;
    int64_t slurm_cpus;
    int64_t slurm_max_tasks;
    double slurm_pack;
    double slurm_poll;

    bool wants_help;
    bool wants_version;
} settings;

/* Call settings_free afterwards, whether or not it succeeds. */
bool settings_read(settings *chosen, int argc, char **argv, failure *why);
void settings_free(settings *chosen);

/* Gives `host_memory` and `request_memory` their defaults under a control group's limit, which is 0 for none.
 */
void settings_default_memory(settings *chosen, int64_t cgroup_limit);

void settings_print_help(FILE *out);

/* The `limits` of /status. */
json_t *settings_limits(const settings *chosen);
