/*
 * Any rule on the CPU. A generation first copies which cells are alive, and then updates the grid in place.
 */
#include "gpu/kinds/life/cpu/common.h"
#include "gpu/kinds/life/cpu/steppers.h"
#include "gpu/kinds/life/ops/larger_than_life.h"

VECTORISED static void build_mask_row(const life_board *board, const life_alive_mask *alive_mask, int64_t y)
{
    const life_grid *const grid = &board->grid;
    const int64_t whole_words = grid->width / 64;
    uint64_t *restrict const row = alive_mask->words + y * alive_mask->pitch + 1;
    memcpy(row, life_grid_row(grid, y, 0), (size_t)whole_words * sizeof *row);
    for (int plane = 1; plane < grid->planes; plane++) {
        const uint64_t *const dying = life_grid_row(grid, y, plane);
        for (int64_t i = 0; i < whole_words; i++) {
            row[i] &= ~dying[i];
        }
    }
    row[-1] = life_alive_from(grid, board->torus, -LIFE_HALO, y);
    for (int64_t i = whole_words; i <= life_row_words(grid); i++) {
        row[i] = life_alive_from(grid, board->torus, 64 * i, y);
    }
}

/* Row y from word `first` on, where y may be one step outside the grid. */
static const life_word *mask_row(const life_board *board, const life_alive_mask *alive_mask, int64_t y,
                                 int64_t first)
{
    const int64_t height = board->grid.height;
    if (!board->torus && (y < 0 || y == height)) {
        return dead_chunk();
    }
    return alive_mask->words + (y + height) % height * alive_mask->pitch + 1 + first;
}

PORTABLE void apply_circuit(life_circuit circuit, const life_compiled_rule *rule,
                            const life_word *const rows[3], life_word *restrict next_alive, int64_t words)
{
    for (int64_t i = 0; i < words; i++) {
        next_alive[i] = life_next_alive(circuit, rule, triple_at(rows[0], i), triple_at(rows[1], i),
                                        triple_at(rows[2], i));
    }
}

PORTABLE void age_words(int planes, int states, uint64_t *row, int64_t pitch, const life_word *next_alive,
                        int64_t words)
{
#pragma GCC ivdep
    for (int64_t i = 0; i < words; i++) {
        life_word state[LIFE_MAX_PLANES] = {0};
        UNROLL
        for (int plane = 0; plane < planes; plane++) {
            state[plane] = row[plane * pitch + i];
        }
        life_age(1 << planes, states, state, next_alive[i]);
        UNROLL
        for (int plane = 0; plane < planes; plane++) {
            row[plane * pitch + i] = state[plane];
        }
    }
}

VECTORISED static void step_row(const life_board *board, const life_alive_mask *alive_mask, int64_t y)
{
    const life_grid grid = board->grid;
    const life_compiled_rule *const rule = &board->rule;
    for (int64_t first = 0; first < life_row_words(&grid); first += CHUNK_WORDS) {
        const int64_t words = lesser(CHUNK_WORDS, life_row_words(&grid) - first);
        const life_word *const rows[] = {mask_row(board, alive_mask, y - 1, first),
                                         mask_row(board, alive_mask, y, first),
                                         mask_row(board, alive_mask, y + 1, first)};
        life_word next_alive[CHUNK_WORDS];

        /* These loops are unrolled, which makes the circuit and the planes constants. */
        UNROLL
        for (life_circuit circuit = LIFE_BY_COUNT; circuit <= LIFE_BY_ARRANGEMENT; circuit++) {
            apply_circuit(circuit, rule, rows, next_alive, circuit == rule->circuit ? words : 0);
        }
        UNROLL
        for (int planes = 1; planes <= LIFE_MAX_PLANES; planes++) {
            age_words(planes, rule->states, life_grid_row(&grid, y, 0) + first, grid.pitch, next_alive,
                      planes == grid.planes ? words : 0);
        }
    }
}

typedef struct {
    life_lane lane;
    life_corner_set corners;
    life_counts counts;
    life_counts older;
} lane_state;

/* Moves the window down a row. Lanes run from left to right, in place of the GPU's shuffles. */
PORTABLE void move_window(bool is_diamond, const life_ltl_pass *pass, lane_state *lanes, int count)
{
    int32_t before = 0;
    uint32_t west = 0;
    for (int number = 0; number < count; number++) {
        lane_state *const own = &lanes[number];
        const life_corner_cells taken = life_read_corners(is_diamond, pass, &own->corners);
        life_counts sum = life_sum_corners(is_diamond, &taken);
        if (is_diamond) {
            const uint32_t east = number + 1 < count ? own[1].counts.pair[0] : 0;
            const life_counts next = life_move_diamond(&own->counts, &own->older, &sum, west, east);
            west = own->counts.pair[LIFE_PAIRS - 1];
            own->older = own->counts;
            own->counts = next;
        } else {
            const int32_t total = life_prefix_sum(&sum);
            life_move_square(&own->counts, &sum, before);
            before += total;
        }
    }
}

VECTORISED static void step_window(const life_ltl_pass *pass, int64_t window)
{
    const int64_t last_counted = 64 * life_row_words(&pass->grid) + LIFE_HALO + pass->ltl.range;
    lane_state lanes[LIFE_LANES];
    int count = 0;
    do {
        const life_lane lane = life_lane_of(pass, window, count);
        lanes[count] =
            (lane_state){.lane = lane, .corners = life_corners_of(pass->ltl.is_diamond, pass, &lane)};
    } while ((int64_t)(lanes[count++].lane.index + 1) * LIFE_LANE_CELLS <= last_counted &&
             count < LIFE_LANES);

    for (int y = lanes->lane.top - 2 * pass->ltl.range; y < lanes->lane.bottom; y++) {
        if (pass->ltl.is_diamond) {
            move_window(true, pass, lanes, count);
        } else {
            move_window(false, pass, lanes, count);
        }
        for (const lane_state *own = lanes; own < lanes + count && y >= own->lane.top; own++) {
            if (own->lane.writes) {
                life_word state[LIFE_MAX_PLANES] = {0};
                life_load_lane(1 << LIFE_MAX_PLANES, pass, &own->lane, y, state);
                life_update_lane(1 << LIFE_MAX_PLANES, pass, &own->lane, y, &own->counts, state);
            }
        }
    }
}

static void advance(life_board *board, uint64_t generations)
{
    const life_grid *const grid = &board->grid;
    const life_compiled_rule *const rule = &board->rule;
    const life_alive_mask alive_mask = life_alive_mask_at(board->spare, grid);
    const int threads = life_threads_for(board);
    const life_ltl_pass pass = {*grid,        alive_mask,   rule->ltl,
                                rule->states, board->torus, (int)divide_up(grid->height, threads)};
    const int64_t windows = life_windows_across(&pass) * divide_up(grid->height, pass.band_rows);
#pragma omp parallel num_threads(threads)
    for (uint64_t generation = 0; generation < generations; generation++) {
#pragma omp for
        for (int64_t y = 0; y < grid->height; y++) {
            build_mask_row(board, &alive_mask, y);
        }
#pragma omp for
        for (int64_t part = 0; part < (rule->circuit == LIFE_BY_RANGE ? windows : grid->height); part++) {
            if (rule->circuit == LIFE_BY_RANGE) {
                step_window(&pass, part);
            } else {
                step_row(board, &alive_mask, part);
            }
        }
    }
}

const life_stepper LIFE_IN_PLACE = {
    .granularity = 1,
    .spare_words = life_alive_mask_words,
    .advance = advance,
    .add_population = life_count_on_cpu,
};
