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

/* The plain kernel gets as many generations as make this many updates, a few seconds' worth. */
static const double PLAIN_UPDATES = 3e11;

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

/* Against the plain kernel as far as that goes, and from there against the CPU back end. */
static bool is_right(const char *shorter, baseline plain, const char *whole, const json_t *job)
{
    const json_t *const checksum = kept_json(json_sprintf("%016" PRIx64, plain.answer));
    if (!json_equal(at(best_run(shorter, 1), "result.checksum"), checksum)) {
        return false;
    }
    return strcmp(shorter, whole) == 0 ||
           json_equal(at(job, "result"), at(best_run(text_of("%s,'backend':'cpu'", whole), 1), "result"));
}

static void bench_case(const life_case *one)
{
    const double cells = (double)one->world.width * one->world.height;
    const double memory_before = gpu_memory_used();
    const json_t *const job = best_run(soup_of(one->world, one->rule, one->generations), RUNS);
    const double memory = gpu_memory_used() - memory_before; /* a worker keeps its pool for a few seconds */

    const double plain_generations = fmin(one->generations, floor(PLAIN_UPDATES / cells));
    const baseline plain = baseline_int_a_cell(one->world, 1, (uint64_t)plain_generations);
    row measured = {text_of("%dx%d %s %s", one->world.width, one->world.height,
                            one->world.torus ? "torus" : "dead", one->rule),
                    "updates/s",
                    number_at(job, "work.per_second"),
                    "an int a cell",
                    cells * plain_generations / plain.seconds,
                    one->floor,
                    .answer_is_right = is_right(soup_of(one->world, one->rule, plain_generations), plain,
                                                soup_of(one->world, one->rule, one->generations), job)};
    report_row(measured);
    if (one->binary_banter > 0) {
        measured.work = "  the same";
        measured.baseline_name = "binary-banter (quoted)";
        measured.baseline_figure = one->binary_banter;
        report_row(measured);
    }
    if (one == CASES) {
        report_row((row){"  its device memory", "bits/cell", 8 * memory / cells, .floor = 2.2,
                         .less_is_better = true, .answer_is_right = measured.answer_is_right});
    }
}

typedef struct {
    const char *rule;
    int generations;
    int plain_generations;
    double floor;       /* updates a second */
    double floor_ratio; /* or to the plain kernel's rate */
} family_case;

static const family_case FAMILIES[] = {
    {"/2/3", GENERATIONS, 200, 8e12, 0},
    {"345/2/4", GENERATIONS, 200, 0, 0},
    {"2345/2/256", GENERATIONS, 300, 0, 0},
    {"B2/S34H", GENERATIONS, 200, 0, 0},
    {"B2-a3ce/S12-k4wz", GENERATIONS, 200, 0, 5},
    {"R5,C0,M1,S34..58,B34..45,NM", 100, 20, 0, 5},
    {"R50,C0,M1,S5101..10201,B5101..10201,NM", 100, 2, 0, 0},
    {"R5,C0,M1,S17..30,B18..24,NN", 100, 20, 0, 0},
    {"R50,C0,M1,S2551..5101,B2551..5101,NN", 100, 2, 0, 0},
};

static void bench_family(const family_case *one)
{
    const plain_world grid = {.width = FAMILY_SIDE, .height = FAMILY_SIDE, .torus = true};
    const char *const whole = soup_of(grid, one->rule, one->generations);
    const json_t *const job = best_run(whole, RUNS);
    const baseline plain = baseline_byte_a_cell(plain_automaton_of(one->rule, grid.width, grid.height, true),
                                                1, (uint64_t)one->plain_generations);
    const double plain_rate = (double)grid.width * grid.height * one->plain_generations / plain.seconds;
    report_row((row){one->rule, "updates/s", number_at(job, "work.per_second"), "a byte a cell", plain_rate,
                     fmax(one->floor, one->floor_ratio * plain_rate),
                     .answer_is_right =
                         is_right(soup_of(grid, one->rule, one->plain_generations), plain, whole, job)});
}

void bench_life_families(void)
{
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        bench_family(&FAMILIES[i]);
    }
}

void bench_life_on_gpu(void)
{
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        bench_case(&CASES[i]);
    }
}

#endif
