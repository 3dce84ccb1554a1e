#include "tests/bench/baselines.h"
#include "tests/bench/report.h"

#include <math.h>

enum {
    RUNS = 3,
    SOLVE_RUNS = 5
};

/* The driver hands out memory in pieces of this size, and a job's few small tables take one. */
static const double POOL_GRAIN = 32 << 20;

static double cells_of(plain_box box)
{
    return pow(box.side, box.dimensions);
}

static char *name_of(plain_box box)
{
    return text_of("%d^%d %s", box.side, box.dimensions, box.is_fp32 ? "fp32" : "fp64");
}

static char *rough_problem(plain_box box)
{
    const int n = box.side;
    return text_of("'kind':'relax','size':%d,'precision':'%s',%s", n, box.is_fp32 ? "fp32" : "fp64",
                   box.dimensions == 2 ? text_of("'cells':%d,'rhs':'" ROUGH_RHS_2D "'", n)
                                       : text_of("'cells':[%d,%d,%d],'rhs':'" ROUGH_RHS_3D "'", n, n, n));
}

static bool agrees(const json_t *job, field_baseline other, double tolerance)
{
    return fabs(number_at(job, "result.stddev") / other.stddev - 1) <= tolerance;
}

double await_idle_memory(double idle_memory)
{
    while (gpu_memory_used() > idle_memory + 2 * POOL_GRAIN) {
        pause_briefly("the worker to give its memory back");
    }
    return gpu_memory_used();
}

static void report_memory(const char *method, plain_box box, const char *more, double idle_memory,
                          double max_fields)
{
    const double before = await_idle_memory(idle_memory);
    const json_t *const job = best_run(text_of("%s%s", rough_problem(box), more), 1);
    const double field = cells_of(box) * (box.is_fp32 ? 4 : 8);
    report_row((row){text_of("memory of %s, %s", method, name_of(box)), "fields",
                     (gpu_memory_used() - before) / field, .floor = max_fields + POOL_GRAIN / field,
                     .less_is_better = true, .answer_is_right = number_at(job, "result.stddev") > 0});
}

static void bench_jacobi(plain_box box, int sweeps, double floor, const char *peer, double peer_rate)
{
    const json_t *const job =
        best_run(text_of("%s,'method':'jacobi','iterations':%d", rough_problem(box), sweeps), RUNS);
    const field_baseline plain = baseline_launch_a_sweep(box, sweeps);
    row measured = {text_of("Jacobi, %s", name_of(box)),
                    "updates/s",
                    number_at(job, "work.per_second"),
                    "a launch a sweep",
                    cells_of(box) * sweeps / plain.seconds,
                    floor,
                    .answer_is_right = agrees(job, plain, box.is_fp32 ? 1e-5 : 1e-10)};
    report_row(measured);
    report_whole_job(measured, job, peer, peer_rate);
}

static void bench_basilisk(bool is_fp32)
{
    const plain_box box = {2, 64, is_fp32};
    const int sweeps = 40000;
    const json_t *const job =
        best_run(text_of("'kind':'relax','cells':64,'size':'2*pi','rhs':'cos(x)*cos(y)','method':"
                         "'jacobi','iterations':%d,'precision':'%s'",
                         sweeps, is_fp32 ? "fp32" : "fp64"),
                 RUNS);
    report_row((row){text_of("Basilisk's test, %s", name_of(box)), "ms", number_at(job, "timings.compute_ms"),
                     "a launch a sweep", 1e3 * baseline_launch_a_sweep(box, sweeps).seconds, 12, true,
                     fabs(number_at(job, "result.max") - 0.499197) < (is_fp32 ? 4e-5 : 5e-7)});
}

static row row_of_solve(const char *work, const json_t *job, bool is_right)
{
    return (row){text_of("%s, %d iterations", work, (int)integer_at(job, "result.iterations")), "ms",
                 whole_milliseconds(job), .less_is_better = true,
                 .answer_is_right = is_right && json_is_true(at(job, "result.converged"))};
}

static void bench_multigrid(plain_box box, double floor_ms, double cupy_ms)
{
    const json_t *const job = best_run(text_of("%s,'tolerance':1e-8", rough_problem(box)), SOLVE_RUNS);
    const field_baseline exact = baseline_fourier(box, true);
    if (isnan(exact.seconds)) {
        report_missing_gpu("cuFFT, which checks multigrid's answers, is not installed");
        return;
    }
    row measured = row_of_solve(text_of("multigrid, %s", name_of(box)), job, agrees(job, exact, 1e-6));
    measured.baseline_name = "cuFFT, periodic";
    measured.baseline_figure = 1e3 * baseline_fourier(box, false).seconds;
    report_row(measured);

    measured.work = "  its set-up and compute";
    measured.figure -= number_at(job, "timings.output_ms");
    measured.floor = floor_ms;
    measured.baseline_name = "cuFFT, mirrored";
    measured.baseline_figure = 1e3 * exact.seconds;
    report_row(measured);
    if (cupy_ms > 0) {
        measured.work = "  the same";
        measured.baseline_name = "CuPy's cosine transform (quoted)";
        measured.baseline_figure = cupy_ms;
        report_row(measured);
    }
}

/* By symmetry, the centre is at a quarter of the hot edge's value. */
static void bench_hot_plate(void)
{
    const json_t *const job = best_run("'kind':'relax','cells':8192,'probes':[[0.5,0.5]],'boundary':{'all':"
                                       "{'dirichlet':0},'top':{'dirichlet':100}}",
                                       2);
    report_row(row_of_solve("a plate with a hot edge, 8192^2", job,
                            fabs(number_at(job, "result.probes.0") - 25) < 1e-7));
}

/* Each has sin(pi x) sin(pi y) for its solution, which a grid of n^2 cells misses by less than 1 / n^2. */
static json_t *bench_manufactured(const char *work, int side, const char *members)
{
    json_t *const job =
        best_run(text_of("'kind':'relax','cells':%d,'exact':'sin(pi*x)*sin(pi*y)','boundary':{'all':"
                         "{'dirichlet':0}},%s",
                         side, members),
                 2);
    report_row(row_of_solve(text_of("%s, %d^2", work, side), job,
                            number_at(job, "result.max_error") < 1.0 / side / side));
    return job;
}

/* No formula gives this solution, so the CPU back end checks it. */
static void bench_inclusion(void)
{
    const char *const spec = "'kind':'relax','cells':2048,'rhs':-10,'boundary':{'all':{'dirichlet':0}},"
                             "'alpha':'if((x-0.43)^2+(y-0.57)^2<0.0451,1e6,1)'";
    const json_t *const job = best_run(spec, 2);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", spec), 1);
    report_row(row_of_solve("alpha jumps by 1e6, 2048^2", job,
                            agrees(job, (field_baseline){0, number_at(on_cpu, "result.stddev")}, 1e-6)));
}

/* Sweeps that take kernels of their own. The CPU back end makes the same ones, and checks them. */
static void bench_sweeps(const char *work, plain_box box, int sweeps, const char *members)
{
    const char *const spec = text_of("%s,'iterations':%d,%s", rough_problem(box), sweeps, members);
    const json_t *const job = best_run(spec, RUNS);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", spec), 1);
    const field_baseline expected = {0, number_at(on_cpu, "result.stddev")};
    report_row((row){text_of("%s, %s", work, name_of(box)), "updates/s", number_at(job, "work.per_second"),
                     .answer_is_right = agrees(job, expected, 1e-9)});
}

void bench_relax(void)
{
    const double idle_memory = gpu_memory_used();
    report_memory("Jacobi", (plain_box){2, 16384, false}, ",'method':'jacobi','iterations':24", idle_memory,
                  3);
    report_memory("multigrid", (plain_box){2, 8192, false}, "", idle_memory, 5);

    /* The large sweeps reach the card's power limit, and for some 70 ms afterwards its clock is lower. */
    bench_basilisk(true);
    bench_basilisk(false);
    bench_jacobi((plain_box){2, 16384, true}, 1000, 1.8e12, "AN5D (quoted)", 1.54e12);
    bench_jacobi((plain_box){2, 16384, false}, 1000, 0.9e12, "FastStencil (quoted)", 2.05e12);
    bench_jacobi((plain_box){3, 512, false}, 200, 2.1e11, "EBISU (quoted)", 3.2e11);
    bench_sweeps("Jacobi, varying alpha", (plain_box){2, 4096, false}, 48,
                 "'method':'jacobi','alpha':'1+x*y'");
    bench_sweeps("Jacobi, varying alpha", (plain_box){3, 256, false}, 20,
                 "'method':'jacobi','alpha':'1+x*y'");
    bench_sweeps("SOR, periodic", (plain_box){2, 4095, false}, 56,
                 "'method':'sor','boundary':{'all':'periodic'}");
    bench_sweeps("SOR", (plain_box){2, 64, false}, 4000, "'method':'sor'");

    bench_multigrid((plain_box){2, 8192, false}, 14, 18.6);
    bench_multigrid((plain_box){3, 512, false}, 60, 73);
    bench_multigrid((plain_box){2, 8191, false}, 0, 0);
    bench_hot_plate();

    const json_t *const sor =
        bench_manufactured("SOR", 4096, "'method':'sor','rhs':'-2*pi^2*sin(pi*x)*sin(pi*y)'");
    report_row((row){"  its rate", "updates/s", number_at(sor, "work.per_second"),
                     .answer_is_right = json_is_true(at(sor, "result.converged"))});
    bench_manufactured("varying alpha", 8192,
                       "'alpha':'1+x*y','rhs':'-2*pi^2*(1+x*y)*sin(pi*x)*sin(pi*y)+pi*(y*cos(pi*x)*sin(pi*y)+"
                       "x*sin(pi*x)*cos(pi*y))'");
    bench_inclusion();
}
