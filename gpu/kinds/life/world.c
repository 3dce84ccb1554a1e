#include "gpu/kinds/life/world.h"

#include "gpu/kinds/life/compile.h"
#include "gpu/kinds/life/kernel_text.h"
#include "gpu/kinds/life/paint.h"
#include "protocol/kinds/life/cost.h"

#include <math.h>

enum {
    LEAD_WORDS = 32,      /* before each buffer; a whole number of any device's cache lines */
    PIECE_WORDS = 1 << 22 /* filled or counted between checks for a cancel: under 1 s of a core */
};

/* A smaller grid leaves a GPU partly idle, and takes about as long. */
static const double MIN_TIMED_CELLS = 1 << 20;

/* What each of a world's `memory` holds. */
enum {
    UPRIGHT,
    TRANSPOSED,
    SPARE
};

static life_rows piece_from(const life_grid *grid, int64_t top)
{
    return (life_rows){top, lesser(divide_up(PIECE_WORDS, grid->pitch * grid->planes), grid->height - top)};
}

/* Moves on to the next piece. False after the last, or if the job must stop, and then some rows are left. */
static bool next_piece(job_run *run, const life_grid *grid, life_rows *rows)
{
    *rows = piece_from(grid, rows->top + rows->count);
    return rows->count > 0 && (rows->top == 0 || run_keep_going(run));
}

life_soup life_soup_of(const life_spec *spec, uint64_t seed)
{
    return (life_soup){seed, (uint64_t)ceil(spec->density.value * 0x1p32)};
}

static bool make_soup(life_world *world, job_run *run)
{
    life_rows rows = {0};
    while (next_piece(run, &world->board.grid, &rows)) {
        world->backend->fill_soup(&world->board, rows, life_soup_of(run->spec->own, world->seed));
    }
    return rows.count == 0;
}

/* Aligns the words to a cache line, which the CPU's allocator does not. `memory` gets the pointer to free. */
static uint64_t *allocate_words(job_run *run, int64_t words, uint64_t **memory)
{
    *memory = device_allocate(run->stream, (size_t)(LEAD_WORDS + words) * sizeof **memory);
    return *memory != NULL ? *memory + LEAD_WORDS - (uintptr_t)*memory % 64 / sizeof **memory : NULL;
}

/* Releases this memory, and the kinds that are listed after it. */
static void release_from(life_world *world, job_run *run, int first)
{
    for (int k = first; k <= SPARE; k++) {
        device_release(run->stream, world->memory[k]);
        world->memory[k] = NULL;
    }
    world->transposed.grid.words = NULL;
}

static bool is_transposed(const life_world *world)
{
    return world->transposed.grid.words != NULL;
}

static life_board *advanced_board(life_world *world)
{
    return is_transposed(world) ? &world->transposed : &world->board;
}

static life_grid allocate_grid(life_world *world, job_run *run, int64_t width, int64_t height, int memory)
{
    life_grid grid = {NULL, world->backend->pitch(width, world->board.torus), width, height,
                      world->board.grid.planes};
    grid.words = allocate_words(run, life_grid_words(&grid), &world->memory[memory]);
    return grid;
}

static bool make_grid(life_world *world, job_run *run, life_box area)
{
    world->area = area;
    world->packed = false;
    world->safe_generations = 0;
    world->board.grid = allocate_grid(world, run, greater(area.width, 1), greater(area.height, 1), UPRIGHT);
    return world->board.grid.words != NULL;
}

static bool always_takes_census(const life_world *world, const job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const bool has_dense_records = run_wants(run, LIFE_POPULATION_CSV) && spec->every.origin != ABSENT &&
                                   spec->every.value <= world->stepper->max_census_every;
    return has_dense_records || life_runs_until(spec, LIFE_UNTIL_STEADY);
}

/* A plane may come to another stepper as it grows, and then asks again. */
static bool compile_stepper(life_world *world, job_run *run)
{
    const life_kernel kernel = world->stepper->compilable.kernel;
    if (kernel == LIFE_NO_KERNEL || kernel == world->asked_kernel) {
        return true;
    }
    life_board *const board = &world->board;
    run_release_module(run, board->module);
    board->module = NULL;
    world->transposed.module = NULL;
    world->asked_kernel = kernel;
    if (!world->stepper->compilable.takes_census && always_takes_census(world, run)) {
        return true;
    }

    const life_spec *const spec = run->spec->own;
    const double cells = fmax((double)board->grid.width * (double)board->grid.height, MIN_TIMED_CELLS);
    const double soups = spec->soups.origin != ABSENT ? (double)spec->soups.value : 1;
    const life_kernel_order order = {kernel, &board->rule, .torus = board->torus};
    const bool is_going = life_compile_kernel(
        run, &order, soups * cells * (double)life_expected_generations(spec), &board->module);
    world->transposed.module = board->module;
    return is_going;
}

static bool make_stepper(life_world *world, job_run *run)
{
    const life_grid *const grid = &world->board.grid;
    if (life_is_narrow(grid->width, grid->height)) {
        world->transposed = world->board;
        world->transposed.grid = allocate_grid(world, run, grid->height, grid->width, TRANSPOSED);
    }
    life_board *const advanced = advanced_board(world);
    world->stepper = world->backend->choose_stepper(advanced, true);
    if (!compile_stepper(world, run)) {
        return false;
    }
    world->stepper = world->backend->choose_stepper(advanced, advanced->module != NULL);
    advanced->spare =
        allocate_words(run, world->stepper->spare_words(&advanced->grid), &world->memory[SPARE]);
    return advanced->spare != NULL; /* a stream's failure is sticky, so this covers both allocations */
}

bool life_world_clear(life_world *world, job_run *run, life_box area)
{
    release_from(world, run, UPRIGHT);
    return make_grid(world, run, area) && make_stepper(world, run);
}

/* A stepper may have swapped its buffers. Afterwards memory[UPRIGHT] is the one that holds the cells. */
static void follow_swap(life_world *world)
{
    const uintptr_t offset = (uintptr_t)world->board.grid.words - (uintptr_t)world->memory[UPRIGHT];
    if (offset > LEAD_WORDS * sizeof(uint64_t)) {
        uint64_t *const former = world->memory[UPRIGHT];
        world->memory[UPRIGHT] = world->memory[SPARE];
        world->memory[SPARE] = former;
    }
}

/* The spare buffer goes first, so that no more than two grids are ever held. */
bool life_world_move(life_world *world, job_run *run, life_box area)
{
    life_region_task copy = {LIFE_COPY, life_world_unpacked(world)->grid,
                             .left = area.left - world->area.left, .top = area.top - world->area.top};
    follow_swap(world);
    release_from(world, run, TRANSPOSED);
    uint64_t *const former = world->memory[UPRIGHT];
    const bool has_grid = make_grid(world, run, area);
    copy.region = world->board.grid;
    const bool is_copied = has_grid && life_world_do(world, run, &copy, NULL);
    device_release(run->stream, former);
    return is_copied && make_stepper(world, run);
}

bool life_world_create(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    world->backend = life_backend_of(run->stream);
    world->is_plane = spec->boundary.value == LIFE_PLANE;
    world->board = (life_board){
        .grid = {.planes = life_rule_planes(&spec->transitions)},
        .rule = life_compile(&spec->transitions),
        .torus = spec->boundary.value == LIFE_TORUS,
        .stream = run->stream,
    };
    world->totals = device_allocate(run->stream, sizeof *world->totals);
    return world->totals != NULL;
}

bool life_world_start(life_world *world, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    world->generation = 0;
    if (!life_world_clear(world, run,
                          (life_box){spec->left, spec->top, spec->width.value, spec->height.value})) {
        return false;
    }
    return spec->pattern.origin != ABSENT ? life_paint_pattern(world->backend, &world->board, run)
                                          : make_soup(world, run);
}

void life_world_destroy(life_world *world, job_run *run)
{
    release_from(world, run, UPRIGHT);
    device_release(run->stream, world->totals);
    run_release_module(run, world->board.module);
}

life_board *life_world_packed(life_world *world)
{
    if (!world->packed && is_transposed(world)) {
        world->backend->transpose(&world->board, &world->transposed.grid);
    }
    if (!world->packed && world->stepper->pack != NULL) {
        world->stepper->pack(advanced_board(world));
    }
    world->packed = true;
    return advanced_board(world);
}

const life_board *life_world_unpacked(life_world *world)
{
    if (!world->packed) {
        return &world->board;
    }
    if (world->stepper->unpack != NULL) {
        world->stepper->unpack(advanced_board(world));
        world->packed = false;
    }
    if (is_transposed(world)) {
        world->backend->transpose(&world->transposed, &world->board.grid);
        world->packed = false;
    }
    return &world->board;
}

bool life_world_stats(life_world *world, job_run *run, bool with_checksum, life_stats *stats)
{
    const life_board *const board = life_world_unpacked(world);
    *stats = life_stats_empty();
    device_write(run->stream, world->totals, stats, sizeof *stats);
    life_rows rows = {0};
    while (next_piece(run, &board->grid, &rows)) {
        world->backend->add_stats(board, rows, with_checksum, world->totals);
    }
    return rows.count == 0 && device_read(run->stream, stats, world->totals, sizeof *stats);
}

life_box life_bounding_box(const life_world *world, const life_stats *stats)
{
    if (stats->population == 0) {
        return (life_box){0};
    }
    return (life_box){world->area.left + stats->left, world->area.top + stats->top,
                      stats->right - stats->left + 1, stats->bottom - stats->top + 1};
}

bool life_world_do(const life_world *world, job_run *run, const life_region_task *task, uint64_t *sum)
{
    uint64_t *const total = &world->totals->checksum;
    if (sum != NULL) {
        device_clear(run->stream, total, sizeof *total);
    }
    life_rows rows = {0};
    while (next_piece(run, &task->region, &rows)) {
        world->backend->do_region_task(run->stream, task, rows, total);
    }
    return rows.count == 0 && (sum == NULL || device_read(run->stream, sum, total, sizeof *sum));
}
