/* The keys, result and files of `life`. */
#include "protocol/kinds/life/spec.h"

#include "protocol/kinds/life/cost.h"
#include "protocol/kinds/life/resolve.h"

static const char *const BOUNDARIES[] = {
    [LIFE_TORUS] = "torus", [LIFE_DEAD] = "dead", [LIFE_PLANE] = "plane", NULL};
static const char *const CONDITIONS[] = {
    [LIFE_UNTIL_REPEAT] = "repeat", [LIFE_UNTIL_STEADY] = "steady", NULL};

static const param PARAMS[] = {
    {PARAM(life_spec, generations), .max = INT64_C(1) << 62, .max_is_capacity = true,
     .summary = "steps to take; with until, the most to take, else 1e6. A competition file gives it too"},
    {PARAM(life_spec, width), .min = 1, .max = LIFE_MAX_SIDE, .max_is_capacity = true,
     .summary = "of the grid; with a pattern and no size, the grid acts as the unbounded plane"},
    {PARAM(life_spec, height), .min = 1, .max = LIFE_MAX_SIDE, .max_is_capacity = true,
     .summary = "of the grid; one side given alone stands for both"},
    {PARAM(life_spec, boundary), .choices = BOUNDARIES, .default_json = "\"torus\"",
     .summary = "whether the edges join, all beyond them is dead, or the grid grows with the pattern"},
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
    {PARAM(life_spec, until), .choices = CONDITIONS,
     .summary = "stop once the cells repeat, or once the population has been periodic for a while"},
    {PARAM(life_spec, patience), .min = 4, .max = 1000000, .max_is_capacity = true, .default_json = "1024",
     .summary = "with until steady: for how many generations; periods up to a quarter of it are found"},
    {PARAM(life_spec, soups), .min = 1, .max = 100000000, .max_is_capacity = true,
     .summary = "run this many soups, with the seeds from seed on"},
    {0},
};

static const param LONGEST[] = {
    {"seed", PARAM_SEED, .required = true, .summary = "with which a job of its own runs this soup"},
    {"lifespan", PARAM_INTEGER, .required = true, .summary = "in generations"},
    {0},
};

static const param RESULT[] = {
    {"width", PARAM_INTEGER, .required = true, .summary = "of the grid; on the plane, of the bounding box"},
    {"height", PARAM_INTEGER, .required = true, .summary = "of the grid; on the plane, of the bounding box"},
    {"rule", PARAM_TEXT, .required = true, .summary = "in its canonical form"},
    {"generations", PARAM_INTEGER, .summary = "the steps that were taken; not with soups"},
    {"population", PARAM_INTEGER, .summary = "of the last generation; not with soups"},
    {"bounding_box", PARAM_LIST, ITEMS(integer_field), .min = 4, .max = 4, .nullable = true,
     .summary = "[x, y, width, height] of the last generation; null if it is empty; not with soups"},
    {"checksum", PARAM_TEXT, .required = true,
     .summary = "of the last generation, as 16 hex digits; with soups, the sum of theirs"},
    {"settled", PARAM_JSON, .summary = "with until: whether it did; with soups, how many did"},
    {"lifespan", PARAM_INTEGER, .nullable = true,
     .summary = "with until: the generation from which it is settled"},
    {"period", PARAM_INTEGER, .nullable = true, .summary = "with until: of its cells, or of its population"},
    {"displacement", PARAM_LIST, ITEMS(integer_field), .min = 2, .max = 2, .nullable = true,
     .summary = "with until: [dx, dy] in a period, for repeat on the plane; else null"},
    {"soups", PARAM_INTEGER, .summary = "with soups: how many were run"},
    {"mean_population", PARAM_REAL, .summary = "with soups: of their last generations"},
    {"mean_lifespan", PARAM_REAL, .nullable = true, .summary = "with soups and until: of those that settled"},
    {"longest", PARAM_STRUCT, .members = LONGEST, .nullable = true,
     .summary = "with soups and until: the first of those that settled last"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"The R-pentomino settles", "'pattern': 'b2o$2o$bo!', 'generations': 1103, 'width': 640, 'every': 5"},
    {"When does diehard vanish?", "'pattern': '6bo$2o$bo3b3o!', 'until': 'repeat'"},
    {"Which of 1000 soups lives longest?", "'soups': 1000, 'width': 32, 'until': 'repeat'"},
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
    [LIFE_ANIMATION_GIF] = {"animation.gif", "image/gif", "a frame for each record; on request, with every"},
    [LIFE_SOUPS_CSV] = {"soups.csv", "text/csv", "a row for each soup; usual up to 1e6 soups"},
    {0},
};

const job_kind LIFE_KIND = {
    .name = "life",
    .summary = "A cellular automaton, such as Conway's Life: what a pattern becomes, or many soups",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(life_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .check = life_check,
    .resolve = life_resolve,
    .plan_output = life_plan_output,
    .cost = life_cost,
};
