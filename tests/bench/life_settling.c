/* Life's questions: a population for every generation, a pattern's fate, and a search of soups. */
#include "protocol/base/memory.h"
#include "tests/bench/golly.h"
#include "tests/bench/life.h"
#include "tests/bench/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    RUNS = 3,
    ACORN_LIFESPAN = 5206,
    ACORN_POPULATION = 633
};

#define ACORN "bo$3bo$2o2b3o!"
#define GUN \
    "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$10bo5bo7bo$11bo3bo$12b2o!"

/* Golly is only asked for the generation, which it is told. */
static void bench_acorn(double floor_seconds)
{
    const json_t *const job = best_run("'kind':'life','until':'steady','pattern':'" ACORN "'", RUNS);
    const char *const start = write_scratch("acorn.rle", blob_of("x = 7, y = 3\n" ACORN "\n"));
    const double golly =
        run_golly(start, (int)integer_at(job, "result.generations"), scratch_path("end.rle"));
    report_row((row){"acorn on the plane until steady", "s", whole_milliseconds(job) / 1000,
                     isnan(golly) ? NULL : "bgolly's QuickLife", golly, floor_seconds, .less_is_better = true,
                     .answer_is_right = integer_at(job, "result.lifespan") == ACORN_LIFESPAN &&
                                        integer_at(job, "result.population") == ACORN_POPULATION});
}

void bench_life_settling_on_cpu(void)
{
    bench_acorn(0.5);
}

#ifdef GPUSIM_CUDA

static const char *file_of(const json_t *job, const char *name)
{
    return get_file(integer_at(job, "id"), name).bytes;
}

static void bench_every_generation(void)
{
    static const char SOUP[] =
        "'kind':'life','width':512,'seed':1,'generations':1e5,'every':1,'files':['population.csv']";
    const json_t *const job = best_run(SOUP, RUNS);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", SOUP), 1);
    report_row((row){"512x512 for 1e5 generations, every 1", "s", whole_milliseconds(job) / 1000,
                     "0.1.0 (quoted)", 0.93, 0.1, .less_is_better = true,
                     .answer_is_right =
                         strcmp(file_of(job, "population.csv"), file_of(on_cpu, "population.csv")) == 0});
}

static void bench_against_cpu(const char *title, const char *members)
{
    const char *const spec = text_of("'kind':'life',%s", members);
    const json_t *const job = best_run(spec, RUNS);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", spec), 1);
    report_row((row){title, "s", whole_milliseconds(job) / 1000, "the CPU back end",
                     whole_milliseconds(on_cpu) / 1000, .less_is_better = true,
                     .answer_is_right = integer_at(job, "result.population") > 0 &&
                                        json_equal(at(job, "result"), at(on_cpu, "result"))});
}

typedef struct {
    const char *title;
    const char *members;
    double soups;
    double floor; /* updates a second */
    bool is_compiled;
} soup_case;

static const soup_case SOUPS[] = {
    {"1e6 soups of 64x64, 1000 generations", "'width':64,'generations':1000", 1e6, .floor = 1.5e13},
    {"  until steady", "'width':64,'until':'steady'", 1e6, .floor = 3e12},
    {"  until repeat", "'width':64,'until':'repeat'", .soups = 1e6},
    {"  B36/S23, compiled", "'width':64,'generations':1000,'rule':'B36/S23'", 1e6, .is_compiled = true},
    {"  with dead edges", "'width':64,'generations':1000,'boundary':'dead'", .soups = 1e6},
    {"  of 16x16", "'width':16,'generations':1000", .soups = 1e6},
    {"1e5 soups of 100x100", "'width':100,'generations':1000", .soups = 1e5},
    {"  of 40x40", "'width':40,'generations':1000", .soups = 1e5},
    {"  of 256x256", "'width':256,'generations':1000", .soups = 1e5},
    {"  of 64x64, 345/2/4", "'width':64,'generations':1000,'rule':'345/2/4'", .soups = 1e5},
    {"  of 64x64, B2-a/S12", "'width':64,'generations':1000,'rule':'B2-a/S12'", .soups = 1e5},
    {"  the same, compiled", "'width':64,'generations':1000,'rule':'B2-a/S12'", 1e5, .is_compiled = true},
    {"1e4 soups of 64x64, range 5", "'width':64,'generations':1000,'rule':'R5,C2,S33-57,B34-45'",
     .soups = 1e4},
    {"4000 soups of 512x512", "'width':512,'generations':1000", .soups = 4000},
    {"1000 soups of 1000x1000", "'width':1000,'generations':1000", .soups = 1000},
};

static char *soups_of(const soup_case *one, double first, double count)
{
    return text_of("'kind':'life','files':['soups.csv'],'seed':%.0f,'soups':%.0f,%s", first, count,
                   one->members);
}

/* The CPU back end checks the table's last rows, whose slots have each had many soups before. */
static void bench_soups(const soup_case *one)
{
    if (one->is_compiled) {
        compile_rule_of(text_of("'kind':'life','soups':1e8,%s", one->members));
    }
    const double checked = one->soups / 1000;
    const json_t *const job = best_run(soups_of(one, 0, one->soups), 2);
    const json_t *const on_cpu =
        best_run(text_of("%s,'backend':'cpu'", soups_of(one, one->soups - checked, checked)), 1);
    const char *const last_rows = strchr(file_of(on_cpu, "soups.csv"), '\n');
    report_row((row){one->title, "updates/s", number_at(job, "work.per_second"),
                     one == SOUPS ? "0.1.0, as a sweep (quoted)" : NULL, 2.6e10, one->floor,
                     .answer_is_right = strstr(file_of(job, "soups.csv"), last_rows) != NULL});
}

void bench_life_settling_on_gpu(void)
{
    bench_every_generation();
    bench_acorn(0.1);
    bench_against_cpu("acorn for 1e5 generations",
                      "'boundary':'plane','generations':1e5,'pattern':'" ACORN "'");
    bench_against_cpu("a gun for 60,000 generations",
                      "'boundary':'plane','generations':6e4,'pattern':'" GUN "'");
    bench_against_cpu("Brian's Brain, 512x512, 1e4 generations",
                      "'rule':'/2/3:T512','seed':1,'generations':1e4");
    for (size_t i = 0; i < COUNT_OF(SOUPS); i++) {
        bench_soups(&SOUPS[i]);
    }
}

#endif
