#include "server/base/settings.h"

#include "protocol/base/cgroup.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/job/backend.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <uv.h>

typedef enum {
    SETTING_TEXT,
    SETTING_CHOICE,
    SETTING_INDICES,
    SETTING_COUNT,
    SETTING_SIZE,
    SETTING_REAL
} setting_type;

typedef struct {
    const char *key;
    size_t offset;
    setting_type type;
    const char *operand;
    const char *summary;
    const char *fallback;
    int64_t max; /* of a count */
    const char *const *choices;
} setting;

static const char *const AUTH_NAMES[] = {[AUTH_NONE] = "none", [AUTH_TOKEN] = "token", NULL};

static const char *const EXECUTOR_NAMES[] = {[EXECUTOR_LOCAL] = "local", [EXECUTOR_SLURM] = "slurm", NULL};

#define SETTING(member, ...) .key = #member, .offset = offsetof(settings, member), __VA_ARGS__

static const setting SETTINGS[] = {
    {SETTING(listen, SETTING_TEXT, "HOST:PORT", "port 0 picks a free one; none for no TCP"),
     .fallback = "127.0.0.1:8750"},
    {SETTING(socket, SETTING_TEXT, "PATH", "a Unix socket too, on which users are known by their login")},
    {SETTING(state_dir, SETTING_TEXT, "DIR", "where jobs and their files are kept (~/.local/state/gpusimd)")},
    {SETTING(backend, SETTING_CHOICE, "auto|cuda|cpu", "cuda insists on a GPU; cpu uses none"),
     .fallback = "auto", .choices = BACKEND_NAMES},
    {SETTING(devices, SETTING_INDICES, "0,1", "the GPUs to use (all)")},
    {SETTING(streams, SETTING_COUNT, "N", "jobs at once on each device"), .fallback = "8",
     .max = MAX_STREAMS},
    {SETTING(cpu_workers, SETTING_COUNT, "N", "processes that share the CPU, each as a device"),
     .fallback = "1", .max = MAX_CPU_WORKERS},
    {SETTING(auth, SETTING_CHOICE, "none|token",
             "on TCP (on loopback without --socket, only your account; else token)"),
     .choices = AUTH_NAMES},
    {SETTING(tls_cert, SETTING_TEXT, "FILE", "serve HTTPS with this certificate, in PEM")},
    {SETTING(tls_key, SETTING_TEXT, "FILE", "its private key, in PEM")},
    {SETTING(admin_group, SETTING_TEXT, "GROUP", "whose members are administrators, as root is")},
    {SETTING(gpu_memory, SETTING_SIZE, "SIZE", "the most to use of each card (all)")},
    {SETTING(host_memory, SETTING_SIZE, "SIZE",
             "the most of this machine's own memory for jobs (all, or most of a cgroup's)")},
    {SETTING(request_memory, SETTING_SIZE, "SIZE", "for bodies and replies in flight; the rest wait (512M)")},
    {SETTING(max_spec, SETTING_SIZE, "SIZE", "the largest spec"), .fallback = "16M"},
    {SETTING(max_upload, SETTING_SIZE, "SIZE", "the largest upload"), .fallback = "8G"},
    {SETTING(max_queued, SETTING_COUNT, "N", "waiting jobs a user"), .fallback = "100000", .max = INT32_MAX},
    {SETTING(max_requests, SETTING_COUNT, "N", "open requests a user"), .fallback = "1000", .max = INT16_MAX},
    {SETTING(disk_quota, SETTING_SIZE, "SIZE", "uploads, output files and checkpoints a user (no limit)")},
    {SETTING(max_timeout, SETTING_REAL, "SECONDS", "the longest that a job may run (no limit)")},
    {SETTING(max_check_time, SETTING_REAL, "SECONDS", "the longest check of one sweep or job"),
     .fallback = "60"},
    {SETTING(client_timeout, SETTING_REAL, "SECONDS", "hang up on a client that is so slow"),
     .fallback = "60"},
    {SETTING(turn, SETTING_REAL, "SECONDS", "how long a job runs, or is overtaken, while another waits"),
     .fallback = "60"},
    {SETTING(checkpoint_interval, SETTING_REAL, "SECONDS", "the least time between a job's checkpoints"),
     .fallback = "10"},
    {SETTING(hang_timeout, SETTING_REAL, "SECONDS", "replace a worker that finishes no slice for so long"),
     .fallback = "60"},
    {SETTING(keep_days, SETTING_REAL, "DAYS", "delete jobs so long after their end (never)")},
    {SETTING(worker, SETTING_TEXT, "PATH", "the gpusim-worker program (the one beside gpusimd)")},
    {SETTING(nvrtc, SETTING_TEXT, "auto|off|FILE", "the library that compiles kernels for a job (auto)")},
    {SETTING(executor, SETTING_CHOICE, "local|slurm", "where jobs run"), .fallback = "local",
     .choices = EXECUTOR_NAMES},
    {SETTING(slurm_partition, SETTING_TEXT, "NAME", "to submit to (the cluster's default)")},
    {SETTING(slurm_account, SETTING_TEXT, "NAME", "to charge (the user's default)")},
    {SETTING(slurm_gres, SETTING_TEXT, "GRES", "what a job on a GPU asks for"), .fallback = "gpu:1"},
    {SETTING(slurm_cpus, SETTING_COUNT, "N", "cores that each job asks for"), .fallback = "1",
     .max = INT16_MAX},
    {SETTING(slurm_options, SETTING_TEXT, "OPTIONS",
             "more for sbatch, such as '--qos=long --constraint=h100'")},
    {SETTING(slurm_max_tasks, SETTING_COUNT, "N", "that a user may have in Slurm at once"),
     .fallback = "1000", .max = INT32_MAX},
    {SETTING(slurm_pack, SETTING_REAL, "SECONDS", "of a sweep's short children, to run as one task"),
     .fallback = "30"},
    {SETTING(slurm_poll, SETTING_REAL, "SECONDS", "between two calls of squeue"), .fallback = "10"},
};

static bool read_count(const char *text, int64_t min, int64_t max, int64_t *count)
{
    whole_number number;
    if (number_read_whole(text, &number) != NUMBER_OK || number.negative ||
        number.magnitude < (uint64_t)min || number.magnitude > (uint64_t)max) {
        return false;
    }
    *count = (int64_t)number.magnitude;
    return true;
}

/* "20G", "20 GB" and "20GiB" are all 20 * 2^30. */
static bool read_size(const char *text, int64_t *size)
{
    static const char PREFIXES[] = "KMGTP";
    char *unit = NULL;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *const prefix = *unit != '\0' ? strchr(PREFIXES, toupper((unsigned char)*unit)) : NULL;
    if (prefix != NULL) {
        bytes = ldexp(bytes, 10 * (int)(prefix - PREFIXES + 1));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if ((*unit != '\0' && strcasecmp(unit, "B") != 0) || !(bytes >= 1 && bytes < 0x1p62)) {
        return false;
    }
    *size = (int64_t)bytes;
    return true;
}

static bool read_indices(const char *text, uint64_t *indices)
{
    char *const copy = must_copy(text);
    char *rest = NULL;
    bool read = true;
    *indices = 0;
    for (char *word = strtok_r(copy, "[], ", &rest); word != NULL; word = strtok_r(NULL, "[], ", &rest)) {
        int64_t index = 0;
        read = read_count(word, 0, MAX_GPUS - 1, &index) && read;
        *indices |= UINT64_C(1) << index;
    }
    free(copy);
    return read && *indices != 0;
}

static bool read_choice(const char *text, const char *const *choices, int *choice)
{
    for (*choice = 0; choices[*choice] != NULL; ++*choice) {
        if (strcasecmp(text, choices[*choice]) == 0) {
            return true;
        }
    }
    return false;
}

static bool refuse(const setting *row, const char *expected, const char *text, failure *why)
{
    return fail(why, FAIL_INVALID, row->key, "%s must be %s, not \"%.60s\"", row->key, expected, text);
}

static bool assign(settings *chosen, const setting *row, const char *text, failure *why)
{
    void *const field = (char *)chosen + row->offset;
    switch (row->type) {
    case SETTING_TEXT:
        free(*(char **)field);
        *(char **)field = must_copy(text);
        return *text != '\0' || refuse(row, row->operand, text, why);
    case SETTING_CHOICE:
        return read_choice(text, row->choices, field) ||
               refuse(row, phrase_of_choices(row->choices).text, text, why);
    case SETTING_INDICES:
        return read_indices(text, field) || refuse(row, "a list of GPU numbers such as 0,1", text, why);
    case SETTING_COUNT:
        return read_count(text, 1, row->max, field) ||
               fail(why, FAIL_INVALID, row->key, "%s must be a whole number from 1 to %lld, not \"%.60s\"",
                    row->key, (long long)row->max, text);
    case SETTING_SIZE:
        return read_size(text, field) || refuse(row, "a size such as 512M or 20G", text, why);
    case SETTING_REAL:
        return (number_read_real(text, field) && *(double *)field > 0) ||
               refuse(row, "a number above 0", text, why);
    }
    return false;
}

static const setting *find(const char *key, failure *why)
{
    text_guess guess = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (strcmp(SETTINGS[i].key, key) == 0) {
            return &SETTINGS[i];
        }
        text_guess_consider(&guess, SETTINGS[i].key);
    }
    fail(why, FAIL_INVALID, key, "there is no setting \"%.60s\"; did you mean \"%s\"?", key, guess.nearest);
    return NULL;
}

static bool assign_all(settings *chosen, json_t *values, failure *why)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (values, key, value) {
        const setting *const row = find(key, why);
        char *const text = json_is_string(value) ? must_copy(json_string_value(value)) : json_write(value);
        const bool assigned = row != NULL && (json_is_null(value) || assign(chosen, row, text, why));
        free(text);
        if (!assigned) {
            return false;
        }
    }
    return true;
}

enum {
    FLAG_BYTES = 64,

    /* What getopt_long returns. */
    OPTION_HELP = 'h',
    OPTION_WITHOUT_VALUE = ':',
    OPTION_UNKNOWN = '?',
    OPTION_VERSION = UCHAR_MAX + 1,
    OPTION_CONFIG,
    OPTION_FIRST_SETTING /* plus its index in SETTINGS */
};

/* A setting's flag is its key, with hyphens or with underscores. */
typedef struct {
    char hyphenated[COUNT_OF(SETTINGS)][FLAG_BYTES];
    struct option options[2 * COUNT_OF(SETTINGS) + 4];
} option_table;

static void fill_option_table(option_table *table)
{
    struct option *next = table->options;
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const int code = OPTION_FIRST_SETTING + (int)i;
        snprintf(table->hyphenated[i], FLAG_BYTES, "%s", SETTINGS[i].key);
        text_replace_all(table->hyphenated[i], '_', '-');
        *next++ = (struct option){table->hyphenated[i], required_argument, NULL, code};
        *next++ = (struct option){SETTINGS[i].key, required_argument, NULL, code};
    }
    *next++ = (struct option){"config", required_argument, NULL, OPTION_CONFIG};
    *next++ = (struct option){"help", no_argument, NULL, OPTION_HELP};
    *next++ = (struct option){"version", no_argument, NULL, OPTION_VERSION};
    *next = (struct option){0};
}

/* getopt_long also takes any unique prefix, which a flag added later could make ambiguous. */
static bool is_spelled_out(const char *word, const struct option *options)
{
    if (strncmp(word, "--", 2) != 0) {
        return strcmp(word, "-h") == 0;
    }
    const size_t length = strcspn(word + 2, "=");
    for (; options->name != NULL; options++) {
        if (strlen(options->name) == length && strncmp(options->name, word + 2, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool fail_unknown_flag(const char *word, failure *why)
{
    if (strncmp(word, "--", 2) == 0) {
        char key[FLAG_BYTES];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(word + 2, "="), word + 2);
        text_replace_all(key, '-', '_');
        if (find(key, why) == NULL) { /* which suggests the nearest */
            return false;
        }
    }
    return fail(why, FAIL_INVALID, NULL, "\"%.60s\" is not a flag", word);
}

/* Collects the flags in `flags`, under the keys that they have in a configuration file. */
static bool read_flags(settings *chosen, int argc, char **argv, json_t *flags, failure *why)
{
    option_table table;
    fill_option_table(&table);
    optind = 0; /* restarts the scan */
    for (int next = 1; next < argc; next = optind) {
        const char *const word = argv[next];

        /* "+" keeps the words in order, and ":" leaves the error messages to us. */
        const int code = getopt_long(argc, argv, "+:h", table.options, NULL);
        if (code == OPTION_UNKNOWN || !is_spelled_out(word, table.options)) {
            return fail_unknown_flag(word, why);
        }
        if (code == OPTION_WITHOUT_VALUE) {
            return fail(why, FAIL_INVALID, NULL, "%s needs a value", word);
        }
        chosen->wants_help = code == OPTION_HELP;
        chosen->wants_version = code == OPTION_VERSION;
        if (chosen->wants_help || chosen->wants_version) {
            json_object_clear(flags);
            return true;
        }
        const char *const key = code == OPTION_CONFIG ? "config" : SETTINGS[code - OPTION_FIRST_SETTING].key;
        json_object_set_new(flags, key, json_string_nocheck(optarg));
    }
    return true;
}

static bool read_config(settings *chosen, const char *path, failure *why)
{
    json_t *const config = json_read_file(path, why);
    const bool read = config != NULL && (assign_all(chosen, config, why) ||
                                         fail(why, why->code, NULL, "%s: %s", path, why->detail));
    json_decref(config);
    return read;
}

static char *default_state_dir(void)
{
    const char *const managed = getenv("STATE_DIRECTORY");
    const char *const state_home = getenv("XDG_STATE_HOME");
    if (managed != NULL && *managed != '\0') {
        return must_format("%.*s", (int)strcspn(managed, ":"), managed);
    }
    if (state_home != NULL && *state_home == '/') {
        return must_format("%s/gpusimd", state_home);
    }
    char home[PATH_MAX];
    size_t size = sizeof home;
    return uv_os_homedir(home, &size) == 0 ? must_format("%s/.local/state/gpusimd", home) : NULL;
}

static char *default_worker(void)
{
    char program[PATH_MAX];
    size_t size = sizeof program;
    if (uv_exepath(program, &size) != 0) {
        return NULL;
    }
    return must_format("%.*s/gpusim-worker", (int)(strrchr(program, '/') - program), program);
}

static bool check_slurm(settings *chosen, failure *why)
{
    const char *const texts[] = {chosen->slurm_partition, chosen->slurm_account, chosen->slurm_gres,
                                 chosen->slurm_options,   chosen->worker,        chosen->nvrtc};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i] != NULL && !text_is_utf8(texts[i])) {
            return fail(why, FAIL_INVALID, NULL, "the settings for Slurm must be UTF-8");
        }
    }
    /* sbatch would take any other word for the script to run. */
    for (const char *rest = chosen->slurm_options; rest != NULL && *rest != '\0'; rest += strspn(rest, " ")) {
        if (strncmp(rest, "--", 2) != 0 || !isalpha((unsigned char)rest[2])) {
            return fail(why, FAIL_INVALID, NULL, "slurm_options must be words like --qos=long, not \"%.60s\"",
                        rest);
        }
        rest += strcspn(rest, " ");
    }
    return chosen->worker[0] == '/' ||
           fail(why, FAIL_INVALID, NULL, "with Slurm, worker must be an absolute path");
}

void settings_default_memory(settings *chosen, int64_t cgroup_limit)
{
    const int64_t gibibyte = INT64_C(1) << 30;
    if (chosen->request_memory == 0) {
        chosen->request_memory = cgroup_limit > 0 ? lesser(gibibyte / 2, cgroup_limit / 16) : gibibyte / 2;
    }
    if (chosen->host_memory == 0) {
        /* The daemon, the workers and their CUDA contexts count against the same limit. */
        const int64_t headroom = lesser(greater(cgroup_limit / 10, gibibyte), cgroup_limit / 2);
        chosen->host_memory = cgroup_limit - headroom;
    }
}

bool settings_read(settings *chosen, int argc, char **argv, failure *why)
{
    *chosen = (settings){.auth = AUTH_UNSET, .state_dir = default_state_dir(), .worker = default_worker()};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (SETTINGS[i].fallback != NULL) {
            assign(chosen, &SETTINGS[i], SETTINGS[i].fallback, why);
        }
    }
    json_t *const flags = json_object();
    bool read = read_flags(chosen, argc, argv, flags, why);
    if (read && json_string_at(flags, "config") != NULL) {
        read = read_config(chosen, json_string_at(flags, "config"), why);
        json_object_del(flags, "config");
    }
    read = read && assign_all(chosen, flags, why);
    json_decref(flags);
    settings_default_memory(chosen, cgroup_memory_limit());
    if (read && (chosen->state_dir == NULL || chosen->worker == NULL)) {
        return fail(why, FAIL_INVALID, NULL, "give %s: there is no default here",
                    chosen->state_dir == NULL ? "--state-dir" : "--worker");
    }
    if (read && (chosen->tls_cert == NULL) != (chosen->tls_key == NULL)) {
        return fail(why, FAIL_INVALID, NULL, "give both --tls-cert and --tls-key, or neither");
    }
    return read && (chosen->executor != EXECUTOR_SLURM || check_slurm(chosen, why));
}

void settings_free(settings *chosen)
{
    for (const setting *row = SETTINGS; row < SETTINGS + COUNT_OF(SETTINGS); row++) {
        if (row->type == SETTING_TEXT) {
            free(*(char **)((char *)chosen + row->offset));
        }
    }
}

void settings_print_help(FILE *out)
{
    fputs("Usage: gpusimd [FLAG]...\n"
          "Runs simulation jobs on this machine's GPUs, or its CPU, and serves them over HTTP.\n\n"
          "  gpusimd &\n"
          "  curl '127.0.0.1:8750/v1/jobs?wait=60' -d '{\"kind\": \"pi\", \"samples\": 1e9}'\n\n",
          out);
    for (const setting *row = SETTINGS; row < SETTINGS + COUNT_OF(SETTINGS); row++) {
        char flag[64];
        snprintf(flag, sizeof flag, "%s %s", row->key, row->operand);
        text_replace_all(flag, '_', '-');
        fprintf(out, "  --%-28s %s", flag, row->summary);
        if (row->fallback != NULL) {
            fprintf(out, " (%s)", row->fallback);
        }
        fputc('\n', out);
    }
    fputs("  --config FILE                  the same settings as JSON, such as {\"max_timeout\": 3600}\n"
          "  --help, --version\n",
          out);
}

json_t *settings_limits(const settings *chosen)
{
    json_t *const limits = json_object();
    for (const setting *row = SETTINGS; row < SETTINGS + COUNT_OF(SETTINGS); row++) {
        const void *const field = (const char *)chosen + row->offset;
        if (row->type == SETTING_COUNT || row->type == SETTING_SIZE) {
            const int64_t limit = *(const int64_t *)field;
            json_object_set_new(limits, row->key, limit > 0 ? json_integer(limit) : json_null());
        } else if (row->type == SETTING_REAL) {
            const double limit = *(const double *)field;
            json_object_set_new(limits, row->key, limit > 0 ? json_real(limit) : json_null());
        }
    }
    return limits;
}
