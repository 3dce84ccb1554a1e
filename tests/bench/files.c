/* The output phase, against writing and syncing as many bytes on the same disk. */
#include "protocol/base/clock.h"
#include "tests/bench/report.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    RUNS = 5
};

/* Each file is kept, as a job's are, so that the disk has no freed blocks to deal with meanwhile. */
static double milliseconds_to_write(blob content, int64_t job)
{
    const char *const path = daemon_file(text_of("baseline-%lld", (long long)job));
    const double began = clock_seconds();
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || write(file, content.bytes, content.length) != (ssize_t)content.length ||
        fsync(file) != 0) {
        give_up("cannot write %s", path);
    }
    close(file);
    return 1e3 * (clock_seconds() - began);
}

static blob all_files_of(const json_t *job)
{
    blob all = {0};
    FILE *const out = open_memstream(&all.bytes, &all.length);
    const json_t *const files = at(job, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const blob file = get_file(integer_at(job, "id"), string_at(json_array_get(files, i), "name"));
        fwrite(file.bytes, 1, file.length, out);
    }
    fclose(out);
    kept(all.bytes);
    return all;
}

static bool solution_has_the_mean(const json_t *job, size_t cells)
{
    const blob array = get_file(integer_at(job, "id"), "solution.npy");
    const double *const values = (const double *)(array.bytes + array.length) - cells;
    double sum = 0;
    for (size_t i = 0; i < cells; i++) {
        sum += values[i];
    }
    return fabs(sum / (double)cells / number_at(job, "result.mean") - 1) < 1e-9;
}

/* The job and the baseline take turns, and the best of each counts. */
static void bench_solution(const char *work, const char *cells, size_t cell_count, double max_ratio)
{
    const char *const spec =
        text_of("'kind':'relax','cells':%s,'rhs':'sin(7*x)*cos(5*y)+x*y','files':['default'],"
                "'boundary':{'all':{'dirichlet':0}}",
                cells);
    const json_t *job = NULL;
    blob content = {0};
    double ours = INFINITY;
    double plain = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        job = best_run(spec, 1);
        content = run == 0 ? all_files_of(job) : content;
        ours = fmin(ours, number_at(job, "timings.output_ms"));
        plain = fmin(plain, milliseconds_to_write(content, integer_at(job, "id")));
    }
    report_row((row){work, "ms", ours, "write and fsync", plain, max_ratio * plain, .less_is_better = true,
                     .answer_is_right = solution_has_the_mean(job, cell_count)});
}

/* The CPU back end must give the same file. */
static void bench_animation(void)
{
    const char *const spec =
        "'kind':'life','width':2048,'seed':1,'generations':1000,'every':10,'files':['animation.gif']";
    const json_t *const job = best_run(spec, 1);
    const blob film = all_files_of(job);
    const blob on_cpu = all_files_of(best_run(text_of("%s,'backend':'cpu'", spec), 1));
    report_row((row){"life 2048^2, a film of 101 frames", "ms", number_at(job, "timings.output_ms"),
                     .less_is_better = true,
                     .answer_is_right = film.length > 0 && film.length == on_cpu.length &&
                                        memcmp(film.bytes, on_cpu.bytes, film.length) == 0});
}

void bench_files(void)
{
    bench_solution("relax 200^3, output of its usual files", "[200,200,200]", 200 * 200 * 200, 1.5);
    bench_solution("relax 2048^2, the same", "2048", 2048 * 2048, 0);
    bench_animation();
}
