#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/bench/gray_scott.h"
#include "tests/bench/report.h"

#include <math.h>
#include <stdlib.h>

enum {
    RUNS = 2,
    CPU_SIDE = 1024,
    CPU_PITCH = CPU_SIDE + 2, /* with a ghost at each end */
    CPU_STEPS = 400
};

static char *gray_scott(plain_box box, int steps)
{
    const char *const cells =
        box.dimensions == 3 ? text_of("[%d,%d,%d]", box.side, box.side, box.side) : text_of("%d", box.side);
    return text_of(
        "'kind':'evolve','seed':1,'cells':%s,'size':%d,'precision':'%s','boundary':{'all':'periodic'},"
        "'steps':%d," GRAY_SCOTT_FIELDS,
        cells, box.side, box.is_fp32 ? "fp32" : "fp64", steps, box.dimensions == 3 ? "" : ",'k':0");
}

/* A baseline rounds in another order, and a pattern that is forming magnifies that. */
static bool agrees(const json_t *job, field_baseline plain, double tolerance)
{
    return plain.stddev > 0.01 &&
           fabs(number_at(job, "result.fields.v.stddev") / plain.stddev - 1) < tolerance;
}

typedef float padded_field[CPU_PITCH][CPU_PITCH];

static void wrap_ghosts(padded_field field)
{
    for (int i = 1; i <= CPU_SIDE; i++) {
        field[0][i] = field[CPU_SIDE][i];
        field[CPU_SIDE + 1][i] = field[1][i];
        field[i][0] = field[i][CPU_SIDE];
        field[i][CPU_SIDE + 1] = field[i][1];
    }
}

VECTORISED static void step_row(const float *restrict u, const float *restrict v, float *restrict next_u,
                                float *restrict next_v)
{
    for (int i = 0; i < CPU_SIDE; i++) {
        const float laplace_u = u[i - 1] + u[i + 1] + u[i - CPU_PITCH] + u[i + CPU_PITCH] - 4 * u[i];
        const float laplace_v = v[i - 1] + v[i + 1] + v[i - CPU_PITCH] + v[i + CPU_PITCH] - 4 * v[i];
        next_u[i] = GRAY_SCOTT_NEXT_U(float, u[i], v[i], laplace_u);
        next_v[i] = GRAY_SCOTT_NEXT_V(float, u[i], v[i], laplace_v);
    }
}

static double stddev_of(padded_field field)
{
    double mean = 0;
    double mean_square = 0;
    for (int cell = 0; cell < CPU_SIDE * CPU_SIDE; cell++) {
        const double value = field[1 + cell / CPU_SIDE][1 + cell % CPU_SIDE];
        mean += value / (CPU_SIDE * CPU_SIDE);
        mean_square += value * value / (CPU_SIDE * CPU_SIDE);
    }
    return sqrt(mean_square - mean * mean);
}

static field_baseline compiled_loop(void)
{
    padded_field *const u = kept(must_allocate(2 * sizeof *u));
    padded_field *const v = kept(must_allocate(2 * sizeof *v));
    for (int j = 0; j < CPU_SIDE; j++) {
        for (int i = 0; i < CPU_SIDE; i++) {
            u[0][j + 1][i + 1] = u[1][j + 1][i + 1] = gray_scott_initial_u(i, j, 0);
            v[0][j + 1][i + 1] = v[1][j + 1][i + 1] = gray_scott_initial_v(i, j, 0);
        }
    }
    const double began = clock_seconds();
    for (int step = 0; step < CPU_STEPS; step++) {
        const int now = step % 2;
        wrap_ghosts(u[now]);
        wrap_ghosts(v[now]);
        for (int j = 1; j <= CPU_SIDE; j++) {
            step_row(&u[now][j][1], &v[now][j][1], &u[1 - now][j][1], &v[1 - now][j][1]);
        }
    }
    const double seconds = clock_seconds() - began;
    return (field_baseline){seconds, stddev_of(v[CPU_STEPS % 2])};
}

void bench_evolve_on_cpu(void)
{
    const field_baseline plain = compiled_loop();
    const json_t *const job = best_run(gray_scott((plain_box){2, CPU_SIDE, true}, CPU_STEPS), RUNS);
    const double rate = number_at(job, "work.count") / plain.seconds;
    report_row((row){"Gray-Scott 1024^2 fp32", "updates/s", number_at(job, "work.per_second"),
                     "a compiled loop", rate, 0.25 * rate, .answer_is_right = agrees(job, plain, 1e-4)});
}

#ifdef GPUSIM_CUDA

/* A job that is run with NVRTC, and then without it for the same result. */
typedef struct {
    const char *work;
    const char *spec;
    double floor;
    double updates_a_cell; /* in a step */
    const json_t *compiled;
} evolve_case;

/* The first run compiles. */
static const json_t *best_compiled_run(const char *spec)
{
    best_run(spec, 1);
    return best_run(spec, RUNS);
}

static evolve_case bench_gray_scott(plain_box box, int steps, double floor, double jax_rate, double tolerance)
{
    evolve_case made = {
        text_of("Gray-Scott %d^%d %s", box.side, box.dimensions, box.is_fp32 ? "fp32" : "fp64"),
        gray_scott(box, steps), floor, .updates_a_cell = 1};
    made.compiled = best_compiled_run(made.spec);
    const field_baseline plain = baseline_launch_a_step(box, steps);
    const row measured = {made.work,
                          "updates/s",
                          number_at(made.compiled, "work.per_second"),
                          "a launch a step",
                          number_at(made.compiled, "work.count") / plain.seconds,
                          floor,
                          .answer_is_right = agrees(made.compiled, plain, tolerance)};
    report_row(measured);
    report_whole_job(measured, made.compiled, "JAX (quoted)", jax_rate);
    return made;
}

/* A step updates the spins of one colour. */
static evolve_case bench_ising(void)
{
    static const double PUBLISHED = 9e11;
    const double magnetisation = pow(1 - pow(sinh(1), -4), 0.125); /* Yang's, at T = 2 */
    evolve_case made = {
        "Ising 8192^2 fp32",
        "'kind':'evolve','cells':8192,'precision':'fp32','boundary':{'all':'periodic'},'seed':1,"
        "'steps':400,'constants':{'T':2},'fields':{'s':{'initial':1,'next':'if(mod(i + j + step, 2) == 0 "
        "and random < exp(-2*s*(s[1,0] + s[-1,0] + s[0,1] + s[0,-1])/T), -s, s)'}}",
        4e10, .updates_a_cell = 0.5};
    made.compiled = best_compiled_run(made.spec);
    report_row((row){made.work, "spins/s", made.updates_a_cell * number_at(made.compiled, "work.per_second"),
                     "ising-gpu, published", PUBLISHED, made.floor,
                     .answer_is_right =
                         fabs(number_at(made.compiled, "result.fields.s.mean") - magnetisation) < 1e-3});
    return made;
}

/* One without a floor or a baseline, which is reported once the interpreter has checked it. */
static evolve_case run_unlisted(const char *work, const char *members)
{
    const char *const spec = text_of("'kind':'evolve','seed':1,%s", members);
    return (evolve_case){work, spec, .updates_a_cell = 1, .compiled = best_compiled_run(spec)};
}

static evolve_case run_heat(const char *work, const char *members)
{
    return run_unlisted(
        work, text_of("%s,'dt':'0.2*h^2','fields':{'u':{'initial':'random','rate':'laplace(u)'}}", members));
}

/* The daemon is new, so nothing is in its caches. */
static void bench_first_step(void)
{
    while (json_is_null(at(get_status(), "devices.0.compiler"))) {
        pause_briefly("the search for NVRTC");
    }
    const char *const reason = json_string_value(at(get_status(), "devices.0.compiler.reason"));
    if (reason != NULL) {
        printf("%s\n", reason);
    }
    const double began = clock_seconds();
    const json_t *const job = best_run(gray_scott((plain_box){2, 8192, true}, 1200), 1);
    const double after_first_step =
        number_at(job, "timings.compute_ms") + number_at(job, "timings.output_ms");
    report_row((row){"submission to first step, new formulas", "ms",
                     1e3 * (clock_seconds() - began) - after_first_step, .floor = 1000,
                     .less_is_better = true,
                     .answer_is_right = reason == NULL && json_array_size(at(job, "warnings")) == 0});
}

static void bench_interpreted(const evolve_case *chosen)
{
    const json_t *const job = best_run(chosen->spec, 1);
    const bool is_same = json_equal(at(job, "result"), at(chosen->compiled, "result"));
    const double rate = chosen->updates_a_cell * number_at(job, "work.per_second");
    if (chosen->floor == 0) {
        report_row((row){chosen->work, "updates/s", number_at(chosen->compiled, "work.per_second"),
                         "without NVRTC", rate, .answer_is_right = is_same});
    } else {
        report_row((row){text_of("%s, without NVRTC", chosen->work),
                         chosen->updates_a_cell < 1 ? "spins/s" : "updates/s", rate,
                         .floor = 0.1 * chosen->floor, .answer_is_right = is_same});
    }
}

void bench_evolve_on_gpu(void)
{
    evolve_case cases[16];
    size_t count = 0;
    bench_first_step();

    /* These jobs are too short to repay the kernels that a long job or a sweep gets. */
    daemon_stop();
    setenv("GPUSIM_ALWAYS_COMPILE", "1", true);
    daemon_start(NO_FLAGS);
    unsetenv("GPUSIM_ALWAYS_COMPILE");
    cases[count++] = bench_gray_scott((plain_box){2, 8192, true}, 1200, 4.5e11, 1.79e11, 1e-3);
    cases[count++] = bench_gray_scott((plain_box){2, 8192, false}, 600, 1.8e11, 7.6e10, 1e-6);
    cases[count++] = bench_gray_scott((plain_box){3, 384, true}, 600, 1.3e11, 1.23e11, 1e-3);
    cases[count++] = bench_gray_scott((plain_box){2, 512, true}, 40000, 6e10, 4.5e10, 0.03);
    cases[count++] = bench_ising();
    cases[count++] = run_unlisted(
        "Gray-Scott 8191x8209, walls",
        text_of("'precision':'fp32','cells':[8191,8209],'size':[8191,8209],'steps':600," GRAY_SCOTT_FIELDS,
                ",'k':0"));
    cases[count++] = run_unlisted(
        "Cahn-Hilliard 4096^2, rk4",
        "'precision':'fp32','cells':4096,'size':4096,'dt':0.01,'steps':400,'method':'rk4','fields':{"
        "'mu':{'value':'c^3 - c - laplace(c)'},'c':{'initial':'random - 0.5','rate':'laplace(mu)'}}");
    cases[count++] = run_unlisted(
        "diffuse 2048^2 fp64, walls",
        "'cells':2048,'dt':'0.2*h^2','steps':800,'fields':{'u':{'initial':'random','rate':'diffuse(a, u)'},"
        "'a':{'initial':'0.1 + 0.9*random'}}");
    cases[count++] = run_heat("heat 128^2 fp64", "'cells':128,'steps':12000");
    cases[count++] = run_heat("heat 16x100000 fp64", "'cells':[16,100000],'steps':4000");
    cases[count++] = run_heat("heat 1024^2 fp64, a wall that moves",
                              "'cells':1024,'steps':4000,'boundary':{'left':{'dirichlet':'sin(1e4*t)'}}");
    daemon_stop();
    daemon_start(WORDS("--nvrtc", "off"));
    for (size_t i = 0; i < count; i++) {
        bench_interpreted(&cases[i]);
    }
}

#endif
