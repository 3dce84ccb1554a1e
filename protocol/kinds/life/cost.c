#include "protocol/kinds/life/cost.h"

#include "protocol/base/portable.h"
#include "protocol/formats/picture.h"

#include <math.h>

enum {
    MAX_USUAL_SOUP_ROWS = 1000000,
    SOUP_ROW_BYTES = 48, /* in memory, and about as many in soups.csv */

    TYPICAL_LIFESPAN = 10000,
    TYPICAL_SOUP_LIFESPAN = 2000,
    TYPICAL_SPREAD =
        2048, /* that a pattern adds to its sides on the plane; one that adds more asks for memory */

    MAX_SLOT_WORDS = 1 << 14,     /* of a plane, for soups that run side by side */
    SLOT_WORDS_PER_SOUP = 1 << 8, /* and the larger they are, the more of them that takes to pay */
    MAX_WARPS = 8192,             /* more than any card holds */
    MAX_TILED_BYTES = 5 << 20,    /* of a grid, likewise */
    ASSURED_SLOT_BYTES = 4 << 20,
    MAX_SLOT_BYTES = 512 << 20
};

static bool has_soups(const life_spec *spec)
{
    return spec->soups.origin != ABSENT;
}

bool life_is_narrow(int64_t width, int64_t height)
{
    return width <= 1024 && height >= greater(16 * width, 4096);
}

int64_t life_expected_generations(const life_spec *spec)
{
    if (spec->until.origin == ABSENT) {
        return spec->generations.value;
    }
    const int64_t waiting = life_runs_until(spec, LIFE_UNTIL_STEADY) ? spec->patience.value : 0;
    return lesser(spec->generations.value,
                  (has_soups(spec) ? TYPICAL_SOUP_LIFESPAN : TYPICAL_LIFESPAN) + waiting);
}

static int64_t soup_words(const life_spec *spec)
{
    return divide_up(spec->width.value, 64) * spec->height.value;
}

bool life_soups_run_together(const life_spec *spec)
{
    return has_soups(spec) && soup_words(spec) <= MAX_SLOT_WORDS &&
           spec->soups.value >= soup_words(spec) / SLOT_WORDS_PER_SOUP;
}

int64_t life_history_length(const life_spec *spec)
{
    const int64_t patience = spec->patience.value;
    return life_runs_until(spec, LIFE_UNTIL_STEADY)
               ? INT64_C(2) << highest_bit((uint64_t)(patience + patience / 4))
               : 0;
}

int64_t life_soup_slot_bytes(const life_spec *spec)
{
    const int64_t grids = life_runs_until(spec, LIFE_UNTIL_REPEAT) ? 2 : 1;
    const int64_t cell_words = grids * soup_words(spec) * life_rule_planes(&spec->transitions);
    const int64_t scratch_words = 3 * (divide_up(spec->width.value, 64) + 1) * (spec->height.value + 2);
    const int64_t header_words = 32;
    return 8 * (header_words + cell_words + scratch_words + life_history_length(spec));
}

/* The soups that are under way at once. At most four are counted to a warp, to bound their memory. */
static int64_t max_slots(const life_spec *spec)
{
    const int64_t in_warp = lesser(greater(64 / spec->height.value, 1), 4);
    return lesser(spec->soups.value, MAX_WARPS * in_warp);
}

int64_t life_soup_slots_afforded(const life_spec *spec, int64_t extra_bytes)
{
    const int64_t fitting = greater((ASSURED_SLOT_BYTES + extra_bytes) / life_soup_slot_bytes(spec), 1);
    return lesser(fitting, max_slots(spec));
}

typedef struct {
    int64_t width;
    int64_t height;
} grid_size;

/* On the plane, a guess at the largest. */
static grid_size grid_of(const life_spec *spec)
{
    const int64_t spread =
        spec->boundary.value == LIFE_PLANE ? lesser(life_expected_generations(spec) / 2, TYPICAL_SPREAD) : 0;
    const int64_t longer = greater(spec->width.value, spec->height.value);
    const int64_t added =
        lesser(spread, (INT64_C(1) << 26) / longer); /* a long line is not taken to fatten */
    return (grid_size){spec->width.value + added, spec->height.value + added};
}

static double records_of(const life_spec *spec)
{
    const bool has_every = spec->every.origin != ABSENT;
    return 2 + (has_every ? floor((double)life_expected_generations(spec) / (double)spec->every.value) : 0);
}

static double picture_bytes(const life_spec *spec)
{
    const grid_size grid = grid_of(spec);
    const int64_t side = spec->image_size.origin != ABSENT ? spec->image_size.value
                                                           : picture_usual_side(grid.width, grid.height);
    const picture_size size = picture_size_of(grid.width, grid.height, side);
    return (double)(size.width * size.height);
}

static int64_t fewest_generations(const life_spec *spec)
{
    if (spec->until.origin == ABSENT) {
        return spec->generations.value;
    }
    return life_runs_until(spec, LIFE_UNTIL_STEADY)
               ? lesser(spec->generations.value, spec->patience.value + 1)
               : 0;
}

/* Its frames wait in a scratch file, at no more than a byte a cell. */
static output_plan plan_animation(const life_spec *spec, double cells)
{
    if (spec->every.origin == ABSENT) {
        return (output_plan){.impossible = "it needs every, the generations from one frame to the next"};
    }
    if (divide_up(fewest_generations(spec), spec->every.value) >= LIFE_MAX_FRAMES) {
        return (output_plan){.impossible = "it would have more than 10,000 frames; raise every"};
    }
    const double frame_bytes = fmin(cells, picture_bytes(spec)) + picture_bytes(spec) / 16;
    return (output_plan){.bytes = fmin(records_of(spec), LIFE_MAX_FRAMES) * frame_bytes};
}

static output_plan plan_for_soups(const life_spec *spec, int output)
{
    if (output != LIFE_SOUPS_CSV) {
        return (output_plan){.impossible =
                                 "soups write only soups.csv; to see one of them, run its seed alone"};
    }
    return (output_plan){.usual = true,
                         .too_big_to_be_usual = spec->soups.value > MAX_USUAL_SOUP_ROWS,
                         .bytes = SOUP_ROW_BYTES * (double)spec->soups.value};
}

output_plan life_plan_output(const void *typed, int output)
{
    const life_spec *const spec = typed;
    if (has_soups(spec)) {
        return plan_for_soups(spec, output);
    }
    const grid_size grid = grid_of(spec);
    const double cells = (double)grid.width * (double)grid.height;
    const double text_bytes = cells + (double)grid.height;
    const bool is_fixed = spec->boundary.value != LIFE_PLANE; /* else the run decides, by the last box */
    switch (output) {
    case LIFE_FINAL_PNG:
        return (output_plan){.usual = true, .bytes = picture_bytes(spec)};
    case LIFE_FINAL_RLE:
        return (output_plan){.usual = true,
                             .too_big_to_be_usual = is_fixed && cells > LIFE_MAX_USUAL_RLE_CELLS,
                             .bytes = (is_fixed ? cells : fmin(cells, LIFE_MAX_USUAL_RLE_CELLS)) / 4 *
                                      life_rule_planes(&spec->transitions)};
    case LIFE_POPULATION_CSV:
        return (output_plan){.usual = spec->every.origin != ABSENT, .bytes = 16 * records_of(spec)};
    case LIFE_FRAMES_TXT:
        return (output_plan){.usual = spec->is_competition, .bytes = text_bytes * records_of(spec)};
    case LIFE_ANIMATION_GIF:
        return plan_animation(spec, cells);
    case LIFE_SOUPS_CSV:
        return (output_plan){.impossible = "it needs soups"};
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

/* With the padding of its rows. */
static double bytes_of_plane(int64_t width, int64_t height)
{
    const double words = ceil((double)width / 64) + 2;
    return 8 * (words > 8 ? words + 7 : words) * (double)height;
}

static job_cost cost_of_one_grid(const life_spec *spec, output_set outputs)
{
    const grid_size grid = grid_of(spec);
    const int planes = life_rule_planes(&spec->transitions);
    const bool is_narrow = life_is_narrow(grid.width, grid.height);
    const double upright_bytes = bytes_of_plane(grid.width, grid.height);
    const double plane_bytes = is_narrow ? bytes_of_plane(grid.height, grid.width) : upright_bytes;
    const double grid_bytes = plane_bytes * planes;
    const double upright_copies = is_narrow + life_runs_until(spec, LIFE_UNTIL_REPEAT);
    const double effort = effort_of(&spec->transitions);
    /* Filling and reading the grid cost some ten. */
    const double steps = (double)life_expected_generations(spec) + 10 * upright_bytes / plane_bytes;
    const bool has_frames = output_in(outputs, LIFE_FRAMES_TXT) || output_in(outputs, LIFE_ANIMATION_GIF);
    const double stops = has_frames || output_in(outputs, LIFE_POPULATION_CSV) ? records_of(spec) : 0;
    const bool has_picture = output_in(outputs, LIFE_FINAL_PNG) || output_in(outputs, LIFE_ANIMATION_GIF);
    const double history_bytes = 8 * (double)life_history_length(spec);
    const double film_bytes = fmin(6 * picture_bytes(spec) * fmin(stops, 64), ANIMATION_BATCH_BYTES);

    /* Two copies of the grid; a small one has mailboxes in place of the second, four times its size. */
    const double for_mailboxes = grid_bytes <= MAX_TILED_BYTES ? 3 * grid_bytes : 0;
    const double working_bytes = 2 * grid_bytes + for_mailboxes + upright_copies * upright_bytes * planes;
    return (job_cost){
        .memory_bytes = working_bytes + (has_picture ? picture_bytes(spec) : 0),
        .host_bytes = history_bytes + (output_in(outputs, LIFE_ANIMATION_GIF) ? film_bytes : 0),
        .seconds = {[BACKEND_CUDA] =
                        steps * effort * (2e-7 + plane_bytes / 3e12) +
                        stops * (has_frames ? 1e-5 : fmin(1e-5, 1e-7 * (double)spec->every.value)),
                    [BACKEND_CPU] = steps * effort * (5e-8 + plane_bytes / 5e9)},
    };
}

static job_cost cost_of_soups_in_turn(const life_spec *spec)
{
    job_cost cost = cost_of_one_grid(spec, 0);
    cost.seconds[BACKEND_CUDA] = (cost.seconds[BACKEND_CUDA] + 1e-4) * (double)spec->soups.value;
    cost.seconds[BACKEND_CPU] *= (double)spec->soups.value;
    return cost;
}

static job_cost cost_of_soups_together(const life_spec *spec, output_set outputs)
{
    const double soups = (double)spec->soups.value;
    const double slot_bytes = (double)life_soup_slot_bytes(spec);
    const double assured_bytes = slot_bytes * (double)life_soup_slots_afforded(spec, 0);
    const double row_bytes =
        output_in(outputs, LIFE_SOUPS_CSV) ? SOUP_ROW_BYTES * fmin(soups, LIFE_SOUP_ROWS) : 0;
    const double steps =
        ((double)life_expected_generations(spec) + LIFE_SOUP_START_STEPS) * effort_of(&spec->transitions);
    const double words = (double)greater(soup_words(spec), 32);
    return (job_cost){
        .memory_bytes = assured_bytes + row_bytes,
        .extra_bytes = fmin(slot_bytes * (double)max_slots(spec) - assured_bytes, MAX_SLOT_BYTES),
        .host_bytes = row_bytes / 4,
        .seconds = {[BACKEND_CUDA] = steps * words * (2e-9 + soups * 5e-12),
                    [BACKEND_CPU] = steps * words * soups * 2e-9},
    };
}

job_cost life_cost(const void *typed, output_set outputs)
{
    const life_spec *const spec = typed;
    if (!has_soups(spec)) {
        return cost_of_one_grid(spec, outputs);
    }
    return life_soups_run_together(spec) ? cost_of_soups_together(spec, outputs)
                                         : cost_of_soups_in_turn(spec);
}
