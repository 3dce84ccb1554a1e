#include "tests/bench/life.h"
#include "protocol/base/memory.h"
#include "tests/bench/baselines.h"
#include "tests/bench/golly.h"
#include "tests/bench/report.h"
#include "tests/support/automata.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    RUNS = 3,
    GENERATIONS = 1000,
    CPU_SIDE = 4096,
    FAMILY_SIDE = 16384
};

static const char *const CONWAY = "B3/S23";

static char *soup_of(plain_world world, const char *rule, double generations)
{
    return text_of(
        "'kind':'life','width':%d,'height':%d,'boundary':'%s','rule':'%s','seed':1,'generations':%.0f",
        world.width, world.height, world.torus ? "torus" : "dead", rule, generations);
}

void bench_life_on_cpu(void)
{
    const plain_world world = {.width = CPU_SIDE, .height = CPU_SIDE, .torus = true};
    const json_t *const soup = run_to_end(text_of("{%s,'files':['final.rle']}", soup_of(world, CONWAY, 0)));
    const blob torus = get_file(integer_at(soup, "id"), "final.rle");
    const char *const start = write_scratch("torus.rle", torus);
    const char *const end = scratch_path("end.rle");

    /* Golly is timed on the unbounded plane, where it is several times faster, and checks on the torus. */
    const char *const suffix = strstr(torus.bytes, ":T");
    const char *const plane = write_scratch(
        "plane.rle",
        blob_of(text_of("%.*s%s", (int)(suffix - torus.bytes), torus.bytes, strchr(suffix, '\n'))));
    const double reading_and_writing = run_golly(plane, 0, end);
    const double seconds = run_golly(plane, GENERATIONS, end) - reading_and_writing;
    run_golly(start, GENERATIONS, end);
    if (isnan(seconds)) {
        report_missing_tool("the baseline needs bgolly, from the package golly");
        return;
    }
    const json_t *const golly =
        run_to_end(text_of("{'kind':'life','generations':0,'files':[],'pattern':{'upload':%" PRId64 "}}",
                           upload(read_whole(end))));
    const json_t *const job = best_run(soup_of(world, CONWAY, GENERATIONS), RUNS);
    const double rate = number_at(job, "work.count") / seconds;
    report_row((row){
        "4096x4096", "updates/s", number_at(job, "work.per_second"), "bgolly's QuickLife", rate, 5 * rate,
        .answer_is_right = json_equal(at(job, "result.checksum"), at(golly, "result.checksum"))});
}

#ifdef GPUSIM_CUDA

/* The plain kernel runs a whole job of up to the first many updates, and the second many of a longer one. */
static const double MAX_WHOLE_PLAIN_UPDATES = 3e11;
static const double PLAIN_UPDATES = 5e10;

static const double COMPILING_GENERATIONS = 1e6;

typedef struct {
    plain_world world;
    const char *rule;
    double generations;
    double floor;         /* updates a second */
    double binary_banter; /* the same, for that program's kernel on an H100; or 0 */
} life_case;

static const life_case CASES[] = {
    {{65536, 65536, true, 1 << 3, 3 << 2}, "B3/S23", GENERATIONS, 4.0e13, 2.46e13},
    {{16384, 16384, true, 1 << 3, 3 << 2}, "B3/S23", GENERATIONS, 3.2e13, 2.25e13},
    {{3000, 3000, true, 1 << 3, 3 << 2}, "B3/S23", 5 * GENERATIONS, 0, 0},
    {{50001, 49999, true, 1 << 3, 3 << 2}, "B3/S23", GENERATIONS, 3.2e13, 0},
    {{50001, 49999, false, 1 << 3, 3 << 2}, "B3/S23", GENERATIONS, 3.2e13, 0},
    {{65536, 65536, true, 0x1C8, 0x1D8}, "B3678/S34678", GENERATIONS, 3.0e13, 0},
    {{65536, 65536, true, 0x48, 3 << 2}, "B36/S23", GENERATIONS, 3.0e13, 0},
    {{65536, 65536, true, 0x164, 0xA7},
     "B2568/S01257",
     GENERATIONS,
     3.0e13,
     0}, /* with as long a circuit as any */
    {{512, 512, true, 1 << 3, 3 << 2}, "B3/S23", 1e6, 512 * 512 * 1e6 / 0.15, 512 * 512 * 1e6 / 0.54},
};

void compile_rule_of(const char *spec_members)
{
    const int64_t id = submit(text_of("{'files':[],%s}", spec_members));
    await_progress(id);
    cancel(id);
    await_end(id);
}

static bool has_checksum(const json_t *job, uint64_t checksum)
{
    return strcmp(string_at(job, "result.checksum"), text_of("%016" PRIx64, checksum)) == 0;
}

static bool agrees_with_reference(const life_case *one, const json_t *job)
{
    const life_totals totals = reference_life(one->world, 1, (uint64_t)one->generations);
    return has_checksum(job, totals.checksum) &&
           (uint64_t)integer_at(job, "result.population") == totals.population;
}

static void report_built_in(const json_t *built_in, const json_t *compiled, bool compiled_is_right)
{
    report_row((row){"  before it is compiled", "updates/s", number_at(built_in, "work.per_second"),
                     .answer_is_right =
                         compiled_is_right && json_equal(at(built_in, "result"), at(compiled, "result"))});
}

static void bench_case(const life_case *one)
{
    const double cells = (double)one->world.width * one->world.height;
    const char *const whole = soup_of(one->world, one->rule, one->generations);
    const json_t *built_in = NULL;
    if (strcmp(one->rule, CONWAY) != 0) {
        built_in = best_run(whole, 1);
        compile_rule_of(soup_of(one->world, one->rule, COMPILING_GENERATIONS));
    }
    const double memory_before = gpu_memory_used();
    const json_t *const job = best_run(whole, RUNS);
    const double memory = gpu_memory_used() - memory_before; /* a worker keeps its pool for a few seconds */

    const bool is_plain_whole = cells * one->generations <= MAX_WHOLE_PLAIN_UPDATES;
    const double plain_generations = is_plain_whole ? one->generations : floor(PLAIN_UPDATES / cells);
    const baseline plain = baseline_int_a_cell(one->world, 1, (uint64_t)plain_generations);
    const json_t *const as_far =
        is_plain_whole ? job : best_run(soup_of(one->world, one->rule, plain_generations), 1);
    row measured = {text_of("%dx%d %s %s", one->world.width, one->world.height,
                            one->world.torus ? "torus" : "dead", one->rule),
                    "updates/s",
                    number_at(job, "work.per_second"),
                    "an int a cell",
                    cells * plain_generations / plain.seconds,
                    one->floor,
                    .answer_is_right = has_checksum(as_far, plain.answer) &&
                                       (is_plain_whole || agrees_with_reference(one, job))};
    report_row(measured);
    if (built_in != NULL) {
        report_built_in(built_in, job, measured.answer_is_right);
    }
    if (one->binary_banter > 0) {
        report_whole_job(measured, job, "binary-banter (quoted)", one->binary_banter);
    }
    if (one == CASES) {
        report_row((row){"  its device memory", "bits/cell", 8 * memory / cells, .floor = 2.2,
                         .less_is_better = true, .answer_is_right = measured.answer_is_right});
    }
}

typedef struct {
    const char *rule;
    int generations;
    int plain_generations; /* the CPU back end checks the rest */
    double floor;          /* updates a second */
    double floor_ratio;    /* or to the plain kernel's rate */
    bool is_compiled_too;
} family_case;

static const family_case FAMILIES[] = {
    {"/2/3", GENERATIONS, GENERATIONS, 8e12, 0, false},
    {"345/2/4", GENERATIONS, GENERATIONS, 0, 0, true},
    {"2345/2/256", GENERATIONS, GENERATIONS, 0, 0, false},
    {"B2/S34H", GENERATIONS, GENERATIONS, 0, 0, true},
    {"B2-a3ce/S12-k4wz", GENERATIONS, GENERATIONS, 0, 5, true},
    {"R5,C0,M1,S34..58,B34..45,NM", 100, 20, 0, 5, false},
    {"R50,C0,M1,S5101..10201,B5101..10201,NM", 100, 2, 0, 0, false},
    {"R5,C0,M1,S17..30,B18..24,NN", 100, 20, 0, 0, false},
    {"R50,C0,M1,S2551..5101,B2551..5101,NN", 100, 2, 0, 0, false},
};

typedef struct {
    const json_t *built_in;
    const json_t *compiled; /* or NULL */
    const json_t *as_far;   /* as the plain kernel goes */
    int64_t on_cpu;         /* a job's id, or 0 */
    baseline plain;
} family_runs;

static const plain_world FAMILY_GRID = {.width = FAMILY_SIDE, .height = FAMILY_SIDE, .torus = true};

static family_runs time_family(const family_case *one)
{
    const char *const whole = soup_of(FAMILY_GRID, one->rule, one->generations);
    family_runs runs = {.built_in = best_run(whole, RUNS)};
    runs.as_far = one->plain_generations < one->generations
                      ? best_run(soup_of(FAMILY_GRID, one->rule, one->plain_generations), 1)
                      : runs.built_in;
    if (one->is_compiled_too) {
        compile_rule_of(soup_of(FAMILY_GRID, one->rule, COMPILING_GENERATIONS));
        runs.compiled = best_run(whole, RUNS);
    }
    return runs;
}

static void report_family(const family_case *one, const family_runs *runs)
{
    const json_t *const result = at(runs->built_in, "result");
    const bool is_right = has_checksum(runs->as_far, runs->plain.answer) &&
                          (runs->on_cpu == 0 || json_equal(result, at(await_end(runs->on_cpu), "result")));
    const double plain_rate =
        (double)FAMILY_SIDE * FAMILY_SIDE * one->plain_generations / runs->plain.seconds;
    report_row((row){one->rule, "updates/s", number_at(runs->built_in, "work.per_second"), "a byte a cell",
                     plain_rate, fmax(one->floor, one->floor_ratio * plain_rate),
                     .answer_is_right = is_right});
    if (runs->compiled != NULL) {
        report_row((row){"  compiled", "updates/s", number_at(runs->compiled, "work.per_second"),
                         "a byte a cell", plain_rate,
                         .answer_is_right = is_right && json_equal(result, at(runs->compiled, "result"))});
    }
}

/* The jobs are timed first, on an idle host. Its cores then check them while the GPU runs the baselines. */
void bench_life_families(void)
{
    family_runs runs[COUNT_OF(FAMILIES)];
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        runs[i] = time_family(&FAMILIES[i]);
    }
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        const family_case *const one = &FAMILIES[i];
        if (one->plain_generations < one->generations) {
            runs[i].on_cpu = submit(text_of("{'backend':'cpu','files':[],%s}",
                                            soup_of(FAMILY_GRID, one->rule, one->generations)));
        }
    }
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        const plain_automaton world = plain_automaton_of(FAMILIES[i].rule, FAMILY_SIDE, FAMILY_SIDE, true);
        runs[i].plain = baseline_byte_a_cell(world, 1, (uint64_t)FAMILIES[i].plain_generations);
    }
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        report_family(&FAMILIES[i], &runs[i]);
    }
}

void bench_life_on_gpu(void)
{
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        bench_case(&CASES[i]);
    }
}

#endif
