/* `relax` on images and shapes, with the default stopping. */
#include "protocol/base/memory.h"
#include "protocol/formats/npy.h"
#include "tests/bench/baselines.h"
#include "tests/bench/report.h"

#include <math.h>
#include <stdlib.h>

enum {
    RUNS = 2
};

/* The baseline is given time to finish where it can, and else only enough to show that it is far behind. */
static const double SECONDS_TO_FINISH = 4;
static const double SECONDS_TO_LOSE = 0.5;

typedef struct {
    plain_box box;
    uint8_t *pores;
    int64_t upload;
    const char *name;
} porous_image;

static porous_image upload_pores(int dimensions, int side)
{
    const size_t cells = (size_t)pow(side, dimensions);
    porous_image image = {
        {dimensions, side, false}, must_allocate(cells), .name = text_of("%d^%d", side, dimensions)};
    make_pores(image.box, image.pores);
    blob content = {0};
    FILE *const file = open_memstream(&content.bytes, &content.length);
    npy_write_header(file, "|u1", (int64_t[]){side, side, side}, dimensions);
    fwrite(image.pores, 1, cells, file);
    fclose(file);
    image.upload = upload(content);
    free(content.bytes);
    return image;
}

static char *medium_of(const porous_image *image, double solid_alpha)
{
    return text_of("'kind':'relax','image':{'upload':%ld},'alpha':'if(pixel,1,%g)'", image->upload,
                   solid_alpha);
}

static char *spec_for(const porous_image *image, double solid_alpha, char axis)
{
    return text_of("%s,'through':'%c'", medium_of(image, solid_alpha), axis);
}

/* `through` takes its flux from the energy. This sums it at a wall, after twice as many cycles. */
static bool agrees_with_wall(const json_t *job, const porous_image *image, double solid_alpha, char axis)
{
    static const char *const WALLS[][2] = {{"left", "right"}, {"bottom", "top"}, {"back", "front"}};
    const char *const *const walls = WALLS[axis - 'x'];
    const json_t *const tight =
        best_run(text_of("%s,'iterations':%d,'boundary':{'%s':{'dirichlet':1},'%s':{'dirichlet':0}}",
                         medium_of(image, solid_alpha), 2 * (int)integer_at(job, "result.iterations"),
                         walls[0], walls[1]),
                 1);
    const char *const outlet = text_of("result.flux.%s", walls[1]);
    return fabs(number_at(job, outlet) / number_at(tight, outlet) - 1) < 1e-5;
}

static row row_of(const char *work, const json_t *job, double floor_ms, bool is_right)
{
    return (row){text_of("%s, %d cycles", work, (int)integer_at(job, "result.iterations")),
                 "ms",
                 whole_milliseconds(job),
                 .floor = floor_ms,
                 .less_is_better = true,
                 .answer_is_right = is_right && json_is_true(at(job, "result.converged"))};
}

static void bench_against_diagonal(const porous_image *image, double solid_alpha, double floor_ms,
                                   double baseline_seconds)
{
    const json_t *const job = best_run(spec_for(image, solid_alpha, 'x'), RUNS);
    const porous_baseline plain =
        baseline_diagonal_cg(image->box, image->pores, solid_alpha, baseline_seconds);
    const bool agrees =
        plain.has_converged
            ? fabs(number_at(job, "result.effective_alpha") / plain.effective_alpha - 1) < 1e-5
            : agrees_with_wall(job, image, solid_alpha, 'x');
    row measured = row_of(text_of("pores, %s, contrast %g", image->name, solid_alpha), job, floor_ms, agrees);
    measured.baseline_name = plain.has_converged ? "diagonal CG" : "diagonal CG, unfinished";
    measured.baseline_figure = 1e3 * plain.seconds;
    report_row(measured);
}

static void bench_memory(const porous_image *image, double solid_alpha, double idle_memory)
{
    const double before = await_idle_memory(idle_memory);
    const json_t *const job = best_run(spec_for(image, solid_alpha, 'x'), 1);
    report_row((row){text_of("memory, %s, contrast %g", image->name, solid_alpha), "bytes/cell",
                     (gpu_memory_used() - before) / pow(image->box.side, 3), .floor = 64,
                     .less_is_better = true, .answer_is_right = json_is_true(at(job, "result.converged"))});
}

static void bench_coaxial_line(void)
{
    const json_t *const job = best_run(
        "'kind':'relax','cells':4096,'origin':-0.5,'fixed':{'inner':{'where':'hypot(x,y)<0.1','value':1},"
        "'outer':{'where':'hypot(x,y)>0.4','value':0}}",
        RUNS);
    const double capacitance = 2 * M_PI / log(4);
    report_row(row_of("a coaxial line, 4096^2", job, 200,
                      fabs(number_at(job, "result.flux.inner") / capacitance - 1) < 1e-6));
}

/* Rayleigh's series for a square lattice of holes, whose next term is far below the staircase's error. */
static void bench_hole(void)
{
    const json_t *const job =
        best_run("'kind':'relax','cells':4096,'alpha':'hypot(x-0.5,y-0.5)>0.2','through':'x'", RUNS);
    const double share = M_PI * 0.2 * 0.2;
    const double effective = 1 - 2 * share / (1 + share - 0.305827 * pow(share, 4));
    report_row(row_of("a plate with a hole, 4096^2", job, 0,
                      fabs(number_at(job, "result.effective_alpha") / effective - 1) < 1e-3));
}

/* A chip gives off 300 W for each metre of the board's thickness, which the air takes from its six walls. */
static void bench_board(void)
{
    const json_t *const job = best_run(
        "'kind':'relax','cells':[2048,2048,4],'size':[0.1,0.1,0.0016],'alpha':20,"
        "'rhs':'-480000*(abs(x-0.05)<0.0125)*(abs(y-0.05)<0.0125)','boundary':{'all':{'robin':{'h':10}}}",
        RUNS);
    double outflow = 0;
    const char *wall = NULL;
    const json_t *flux = NULL;
    json_object_foreach (at(job, "result.flux"), wall, flux) {
        outflow -= json_number_value(flux);
    }
    report_row(row_of("a board in air, 2048^2 x 4", job, 0, fabs(outflow / (300 * 0.0016) - 1) < 1e-6));
}

void bench_relax_shapes(void)
{
    const double idle_memory = gpu_memory_used();
    const porous_image large = upload_pores(3, 500);
    bench_memory(&large, 1e-2, idle_memory);
    for (const char *axis = "xyz"; *axis != '\0'; axis++) {
        const json_t *const job = best_run(spec_for(&large, 0, *axis), 1);
        report_row(row_of(text_of("pores, %s, through %c", large.name, *axis), job, 3000,
                          agrees_with_wall(job, &large, 0, *axis)));
    }
    free(large.pores);

    const porous_image cube = upload_pores(3, 256);
    bench_against_diagonal(&cube, 1e-2, 400, SECONDS_TO_FINISH);
    bench_against_diagonal(&cube, 1e-6, 400, SECONDS_TO_LOSE);
    bench_against_diagonal(&cube, 0, 400, SECONDS_TO_FINISH);
    free(cube.pores);

    const porous_image square = upload_pores(2, 2048);
    bench_against_diagonal(&square, 1e-3, 300, SECONDS_TO_LOSE);
    free(square.pores);

    bench_coaxial_line();
    bench_hole();
    bench_board();
}
