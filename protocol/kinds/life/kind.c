/* The keys, result, files and costs of `life`. */
#include "protocol/kinds/life/spec.h"

#include "protocol/base/portable.h"
#include "protocol/formats/picture.h"
#include "protocol/kinds/life/resolve.h"

#include <math.h>

static const double MAX_USUAL_RLE_CELLS = 1 << 24;

static const char *const BOUNDARIES[] = {[LIFE_TORUS] = "torus", [LIFE_DEAD] = "dead", NULL};

static const param PARAMS[] = {
    {PARAM(life_spec, generations), .max = INT64_C(1) << 62, .max_is_capacity = true,
     .summary = "steps to take; required, unless a competition file gives it"},
    {PARAM(life_spec, width), .min = 1, .max = LIFE_MAX_SIDE, .max_is_capacity = true,
     .summary = "of the grid; with a pattern and no size, the grid acts as the unbounded plane"},
    {PARAM(life_spec, height), .min = 1, .max = LIFE_MAX_SIDE, .max_is_capacity = true,
     .summary = "of the grid; one side given alone stands for both"},
    {PARAM(life_spec, boundary), .choices = BOUNDARIES, .default_json = "\"torus\"",
     .summary = "whether the edges join, or all beyond them is dead"},
    {PARAM(life_spec, rule), .max = 200,
     .summary = "as in Golly, like B36/S23, B2-a/S12 or 345/2/4; else the pattern's, else B3/S23"},
    {PARAM(life_spec, pattern),
     .summary = "RLE, plain text, Life 1.05 or 1.06, macrocell, .npy or competition; with none, a soup"},
    {PARAM(life_spec, at), .min = -(INT64_C(1) << 52), .max = INT64_C(1) << 52, .max_is_capacity = true,
     .summary = "[x, y] of the pattern's top-left corner; else it is centred"},
    {PARAM(life_spec, density), .min = 0, .max = 1, .default_json = "0.5",
     .summary = "the share of live cells in a soup"},
    {PARAM(life_spec, seed), .summary = "of a soup; drawn and recorded if absent"},
    {PARAM(life_spec, image_size), .min = 1, .max = 16384, .max_is_capacity = true,
     .summary = "pixels along the picture's longer side; else the grid's, from 512 to 2048"},
    {PARAM(life_spec, every), .min = 1, .max = INT64_C(1) << 62, .max_is_capacity = true,
     .summary = "record at generation 0, every multiple of this, and the last"},
    {0},
};

static const param RESULT[] = {
    {"width", PARAM_INTEGER, .required = true, .summary = "of the grid"},
    {"height", PARAM_INTEGER, .required = true, .summary = "of the grid"},
    {"rule", PARAM_TEXT, .required = true, .summary = "in its canonical form"},
    {"generations", PARAM_INTEGER, .required = true, .summary = "the steps that were taken"},
    {"population", PARAM_INTEGER, .required = true, .summary = "of the last generation"},
    {"bounding_box", PARAM_LIST, ITEMS(integer_field), .min = 4, .max = 4, .required = true, .nullable = true,
     .summary = "[x, y, width, height] of the last generation; null if it is empty"},
    {"checksum", PARAM_TEXT, .required = true, .summary = "of the last generation, as 16 hex digits"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"The R-pentomino settles", "'pattern': 'b2o$2o$bo!', 'generations': 1103, 'width': 640, 'every': 5"},
    {"A Day and Night soup", "'rule': 'B3678/S34678', 'width': 512, 'generations': 2000, 'every': 10"},
    {"Star Wars, whose cells fade", "'rule': '345/2/4', 'width': 256, 'generations': 300, 'every': 2"},
    {"Bugs, in Larger than Life", "'rule': 'R5,C0,M1,S34..58,B34..45,NM', 'width': 512, 'generations': 200"},
    {"A sweep: what is left of soups by their density",
     "'width': 256, 'generations': 500, 'files': [], "
     "'sweep': {'density': {'from': 0.05, 'to': 0.9, 'step': 0.05}}"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [LIFE_FINAL_PNG] = {"final.png", "image/png", "a picture of the last generation; usual"},
    [LIFE_FINAL_RLE] = {"final.rle", "text/plain",
                        "the last generation, for Golly or another job; usual up to 2^24 cells"},
    [LIFE_FINAL_NPY] = {"final.npy", "application/octet-stream",
                        "the last generation as uint8, [y, x]; on request"},
    [LIFE_FINAL_TXT] = {"final.txt", "text/plain", "the last generation as rows of . and #; on request"},
    [LIFE_POPULATION_CSV] = {"population.csv", "text/csv", "the population at each record; usual with every"},
    [LIFE_FRAMES_TXT] = {"frames.txt", "text/plain",
                         "generation 1 and each later record as rows; usual for a competition file"},
    {0},
};

static double records_of(const life_spec *spec)
{
    return 2 + (spec->every.origin != ABSENT
                    ? floor((double)spec->generations.value / (double)spec->every.value)
                    : 0);
}

static double picture_bytes(const life_spec *spec)
{
    const picture_size size = picture_size_of(spec->width.value, spec->height.value, spec->image_size.value);
    return (double)(size.width * size.height);
}

static output_plan plan_output(const void *typed, int output)
{
    const life_spec *const spec = typed;
    const double cells = (double)spec->width.value * (double)spec->height.value;
    const double text_bytes = cells + (double)spec->height.value;
    switch (output) {
    case LIFE_FINAL_PNG:
        return (output_plan){.usual = true, .bytes = picture_bytes(spec)};
    case LIFE_FINAL_RLE:
        return (output_plan){.usual = true,
                             .too_big_to_be_usual = cells > MAX_USUAL_RLE_CELLS,
                             .bytes = cells / 4 * life_rule_planes(&spec->transitions)};
    case LIFE_POPULATION_CSV:
        return (output_plan){.usual = spec->every.origin != ABSENT, .bytes = 16 * records_of(spec)};
    case LIFE_FRAMES_TXT:
        return (output_plan){.usual = spec->is_competition, .bytes = text_bytes * records_of(spec)};
    default:
        return (output_plan){.bytes = text_bytes};
    }
}

/* The time of a generation, against that of Conway's rule. */
static double effort_of(const life_rule *rule)
{
    if (rule->family == LIFE_LARGER) {
        return 40;
    }
    return life_rule_is_totalistic(rule) ? life_rule_planes(rule) : 10;
}

bool life_is_narrow(const life_spec *spec)
{
    return spec->width.value <= 1024 && spec->height.value >= greater(16 * spec->width.value, 4096);
}

/* With the padding of its rows. */
static double bytes_of_plane(int64_t width, int64_t height)
{
    const double words = ceil((double)width / 64) + 2;
    return 8 * (words > 8 ? words + 7 : words) * (double)height;
}

static job_cost cost(const void *typed, output_set outputs)
{
    const life_spec *const spec = typed;
    const int planes = life_rule_planes(&spec->transitions);
    const double upright_bytes = bytes_of_plane(spec->width.value, spec->height.value);
    const double plane_bytes =
        life_is_narrow(spec) ? bytes_of_plane(spec->height.value, spec->width.value) : upright_bytes;
    const double grid_bytes = plane_bytes * planes;
    const double kept_upright = life_is_narrow(spec) ? upright_bytes * planes : 0;
    const double effort = effort_of(&spec->transitions);
    /* Filling and reading the grid cost some ten. */
    const double steps = (double)spec->generations.value + 10 * upright_bytes / plane_bytes;
    const double stops =
        output_in(outputs, LIFE_POPULATION_CSV) || output_in(outputs, LIFE_FRAMES_TXT) ? records_of(spec) : 0;

    /* Two copies of the grid; a small one has mailboxes in place of the second, four times its size. */
    const double working_bytes = 2 * grid_bytes + fmin(3 * grid_bytes, 4 << 20) + kept_upright;
    return (job_cost){
        .memory_bytes = working_bytes + (output_in(outputs, LIFE_FINAL_PNG) ? picture_bytes(spec) : 0),
        .seconds = {[BACKEND_CUDA] = steps * effort * (2e-7 + plane_bytes / 3e12) + stops * 1e-5,
                    [BACKEND_CPU] = steps * effort * (5e-8 + plane_bytes / 5e9)},
    };
}

const job_kind LIFE_KIND = {
    .name = "life",
    .summary = "A cellular automaton, such as Conway's Life, on a finite grid",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(life_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .resolve = life_resolve,
    .plan_output = plan_output,
    .cost = cost,
};
