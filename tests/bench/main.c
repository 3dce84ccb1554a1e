/* Measures jobs through the daemon, checks their answers, and prints each beside its baseline and floor. */
#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "tests/bench/report.h"

#include <stdlib.h>
#include <string.h>

/* The H100 SXM. Its PCIe and NVL models and its MIG slices are slower, and have other names. */
static const char REFERENCE_GPU[] = "NVIDIA H100 80GB HBM3";

#ifdef GPUSIM_CUDA
#define IF_CUDA(function) function
#else
#define IF_CUDA(function) NULL
#endif

typedef enum {
    ON_GPU,
    ON_DEFAULT_DEVICE,
    ON_ONE_CORE
} part_device;

typedef struct {
    const char *name;
    void (*run)(void); /* NULL if this build lacks it */
    part_device device;
} part;

static const part PARTS[] = {
    {"life", IF_CUDA(bench_life_on_gpu), ON_GPU},
    {"life-rules", IF_CUDA(bench_life_families), ON_GPU},
    {"life-settling", IF_CUDA(bench_life_settling_on_gpu), ON_GPU},
    {"pi", IF_CUDA(bench_pi_on_gpu), ON_GPU},
    {"population", IF_CUDA(bench_population), ON_GPU},
    {"fit", IF_CUDA(bench_fit), ON_GPU},
    {"spectrum", IF_CUDA(bench_spectrum), ON_GPU},
    {"relax", IF_CUDA(bench_relax), ON_GPU},
    {"relax-shapes", IF_CUDA(bench_relax_shapes), ON_GPU},
    {"evolve", IF_CUDA(bench_evolve_on_gpu), ON_GPU},
    {"tree", IF_CUDA(bench_tree), ON_GPU},
    {"diversity", IF_CUDA(bench_diversity_on_gpu), ON_GPU},
    {"files", bench_files, ON_DEFAULT_DEVICE},
    {"daemon", bench_daemon, ON_DEFAULT_DEVICE},
    {"sharing", bench_sharing, ON_DEFAULT_DEVICE},
    {"backlog", bench_backlog, ON_DEFAULT_DEVICE},
    {"cpu-evolve", bench_evolve_on_cpu, ON_ONE_CORE},
    {"cpu-life", bench_life_on_cpu, ON_ONE_CORE},
    {"cpu-life-settling", bench_life_settling_on_cpu, ON_ONE_CORE},
    {"cpu-pi", bench_pi_on_cpu, ON_ONE_CORE},
    {"cpu-population", bench_population_on_cpu, ON_ONE_CORE},
    {"cpu-fit", bench_fit_on_cpu, ON_ONE_CORE},
    {"cpu-diversity", bench_diversity_on_cpu, ON_ONE_CORE},
    {"status", bench_status, ON_DEFAULT_DEVICE},
    {"slurm", bench_slurm, ON_DEFAULT_DEVICE},
};

/* Also removes its state, so that the next daemon inherits no jobs. */
static void discard_daemon(void)
{
    daemon_stop();
    folder_remove(daemon_file(""));
}

static const json_t *default_status(void)
{
    daemon_start(NO_FLAGS);
    daemon_check_gpu();
    const json_t *const status = get_status();
    discard_daemon();
    return status;
}

/* `no_gpu` is the reason why there is none, or NULL. */
static void run_part(const part *chosen, const char *no_gpu)
{
    if (chosen->device == ON_GPU && no_gpu != NULL) {
        printf("\n%s: ", chosen->name);
        report_missing_gpu(no_gpu);
        return;
    }
    const bool on_one_core = chosen->device == ON_ONE_CORE;
    if (on_one_core) {
        setenv("OMP_NUM_THREADS", "1", true);
    }
    daemon_start(WORDS("--backend", on_one_core ? "cpu" : "auto"));
    unsetenv("OMP_NUM_THREADS");
    printf("\n%s: %s%s\n", chosen->name, on_one_core ? "one core of " : "",
           string_at(get_status(), "devices.0.name"));
    chosen->run();
    discard_daemon();
}

static _Noreturn void exit_with_usage(void)
{
    fputs("Usage: gpusim-bench [--enforce-floors] [PART]...\nThe parts are:", stderr);
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        fprintf(stderr, " %s", PARTS[i].name);
    }
    fputc('\n', stderr);
    exit(2);
}

static size_t index_of_part(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        if (strcmp(PARTS[i].name, name) == 0) {
            return i;
        }
    }
    exit_with_usage();
}

int main(int argc, char **argv)
{
    bool enforces_floors = false;
    bool runs_all = true;
    bool chosen[COUNT_OF(PARTS)] = {false};
    for (int word = 1; word < argc; word++) {
        if (strcmp(argv[word], "--enforce-floors") == 0) {
            enforces_floors = true;
        } else {
            chosen[index_of_part(argv[word])] = true;
            runs_all = false;
        }
    }

    const json_t *const status = default_status();
    const char *const no_gpu = json_string_value(at(status, "no_gpu"));
    enforces_floors = enforces_floors || strcmp(string_at(status, "devices.0.name"), REFERENCE_GPU) == 0;

    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        if (runs_all || chosen[i]) {
            run_part(&PARTS[i], no_gpu);
        }
    }
    const bool passed = report_summary(enforces_floors);
    if (!enforces_floors) {
        printf("The floors are set for an %s, so on this machine a miss does not fail.\n", REFERENCE_GPU);
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
