/* The file and statistics of a spectrum that is large enough for threads to share. */
#include "protocol/base/memory.h"
#include "tests/support/engine.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHROMOSOMES = 520,
    SIDE = CHROMOSOMES + 1,
    CELLS = SIDE * SIDE
};

/* Weir and Cockerham's mean squares, for two samples of one size. */
static double fst_of(const double *sites)
{
    const double n = CHROMOSOMES;
    double between = 0;
    double total = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        const double first = floor((double)cell / SIDE) / n;
        const double second = (cell % SIDE) / n;
        const double among = (first - second) * (first - second) / 2;
        const double inside = (first * (1 - first) + second * (1 - second)) / 2 / (2 * n - 1);
        between += sites[cell] * (among - inside);
        total += sites[cell] * (among - inside + 2 * n * inside);
    }
    return between / total;
}

/* Both statistics are the same for a cell and its mirror, so the folded file gives them. */
Test(spectrum_file, has_every_cell_and_mask_of_a_large_spectrum)
{
    engine_open(BACKEND_CPU);
    const json_t *const outcome = engine_run(
        text_of("{'kind':'spectrum','sites':1e8,'mutation_rate':1e-8,'sample':%d,'folded':true,"
                "'files':['spectrum.fs'],'demes':'{time_units: generations, defaults: {epoch: {start_size: "
                "1e4}}, demes: [{name: a}, {name: b, ancestors: [a], start_time: 2e4}]}'}",
                CHROMOSOMES),
        0);
    char *next = strchr(engine_file("spectrum.fs").bytes, '\n');
    double *const sites = kept(must_allocate(CELLS * sizeof *sites));
    double diversity = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        const int copies = cell % SIDE;
        sites[cell] = strtod(next, &next);
        diversity += sites[cell] * 2 * copies * (CHROMOSOMES - copies) / (CHROMOSOMES * (CHROMOSOMES - 1.0));
    }
    cr_assert_eq(*next, '\n');
    int misplaced = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        const bool is_masked = cell == 0 || cell / SIDE + cell % SIDE > CHROMOSOMES;
        misplaced += strtol(next, &next, 10) != is_masked || (sites[cell] == 0) != is_masked;
    }
    cr_assert_eq(misplaced, 0);
    assert_text(next, "\n");
    cr_assert_float_eq(number_at(outcome, "result.statistics.b.pi") / diversity, 1, 1e-10);
    cr_assert_float_eq(diversity / 4e4, 1, 1e-3);
    cr_assert_float_eq(number_at(outcome, "result.fst") / fst_of(sites), 1, 1e-10);
}

Test(spectrum_file, writes_a_cell_that_no_integer_holds)
{
    engine_open(BACKEND_CPU);
    const json_t *const outcome = engine_run("{'kind':'spectrum','sites':1e8,'mutation_rate':1e-8,'size':1e4,"
                                             "'sample':2,'selection':-0.005,'dominance':-1.5}",
                                             0);
    const double sites = number_at(outcome, "result.spectrum.1");
    cr_assert_gt(sites, 0x1p64);
    cr_assert(strtod(strstr(engine_file("spectrum.fs").bytes, "\n0 ") + 3, NULL) == sites);
}
