#include "tests/bench/baselines.h"
#include "tests/bench/report.h"
#include "tests/support/phylogenies.h"

#include <inttypes.h>

enum {
    RUNS = 5
};

static void bench_copies(int nodes)
{
    const int64_t replicas = (INT64_C(8) << 30) / 16 / nodes;
    const json_t *const job =
        best_run(text_of("'kind':'tree','nodes':%d,'replicas':%" PRId64, nodes, replicas), RUNS);
    const double bytes = number_at(job, "result.bytes");
    const double filling = bytes / baseline_memset((size_t)bytes);
    row measured = {text_of("8 GiB of copies of %d nodes", nodes),
                    "bytes/s",
                    number_at(job, "work.per_second"),
                    "cudaMemset",
                    filling,
                    0.95 * filling,
                    .answer_is_right = integer_at(job, "result.mismatches") == 0};
    report_row(measured);
    measured.work = "  the same";
    measured.baseline_name = "a modular copy";
    measured.baseline_figure = bytes / baseline_modular_copy((uint32_t)nodes, (size_t)bytes);
    report_row(measured);
}

static void bench_grafts(const char *name, int tips, int species, int replicas, const char *files,
                         double floor_ratio)
{
    const random_phylogeny input = random_phylogeny_of(tips, species);
    const char *const spec =
        text_of("'kind':'tree','tree':{'upload':%" PRId64 "},'species':{'upload':%" PRId64
                "},'replicas':%d,'seed':1,'files':[%s]",
                upload(blob_of(input.newick)), upload(blob_of(input.species)), replicas, files);
    const json_t *const job = best_run(spec, RUNS);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", spec), 2);
    const double cpu_rate = number_at(on_cpu, "work.per_second");
    report_row((row){name, "grafts/s", number_at(job, "work.per_second"), "the CPU back end", cpu_rate,
                     floor_ratio * cpu_rate,
                     .answer_is_right = json_equal(at(job, "result"), at(on_cpu, "result"))});
}

void bench_tree(void)
{
    bench_copies(1024);
    bench_copies(32767);
    bench_grafts("10,000 x 1,000 grafts on 5,000 tips", 5000, 1000, 10000, "", 5);
    bench_grafts("1,000 x 500 on 1,500, with mean distances", 1500, 500, 1000, "'mean_distances.npy'", 0);
}
