/* The CPU back end of `life`: its choice of stepper, and loops that spread grid.h over threads. */
#include "gpu/kinds/life/cpu.h"

#include "gpu/kinds/life/turning.h"

enum {
    LINE_WORDS = 8,
    WORDS_A_THREAD = 1 << 11 /* of a plain law; with fewer, a barrier would cost more than the thread saves */
};

int life_threads_for(const life_board *board)
{
    const int64_t words = life_row_words(&board->grid) * board->grid.height;
    const int64_t effort = board->law.circuit == LIFE_BY_REACH ? 16 : 1;
    return (int)lesser(board->stream->processors, divide_up(words * effort, WORDS_A_THREAD));
}

VECTORISED static uint64_t count_row(const life_grid *grid, int64_t y)
{
    uint64_t alive = 0;
    for (int64_t index = 0; index < life_row_words(grid); index++) {
        alive += (uint64_t)count_bits(life_occupied_word(grid, y, index));
    }
    return alive;
}

void life_count_on_cpu(const life_board *board, uint64_t *total)
{
    uint64_t alive = 0;
#pragma omp parallel for num_threads(life_threads_for(board)) reduction(+ : alive)
    for (int64_t y = 0; y < board->grid.height; y++) {
        alive += count_row(&board->grid, y);
    }
    *total += alive;
}

static const life_stepper *choose_stepper(const life_board *board)
{
    return life_law_is_plain(&board->law) ? &LIFE_BANDS : &LIFE_IN_PLACE;
}

/* A word for a row's right ghost, and one for the next row's left. Long rows begin on a line of the cache. */
static int64_t pitch(int64_t width, bool torus)
{
    (void)torus;
    const int64_t words = divide_up(width, 64) + 2;
    return words > LINE_WORDS ? divide_up(words, LINE_WORDS) * LINE_WORDS : words;
}

VECTORISED static void sow_row(const life_grid *grid, life_soup soup, int64_t y)
{
    for (int64_t index = 0; index < life_row_words(grid); index++) {
        life_grid_row(grid, y, 0)[index] = life_soup_word(soup, grid, y, index);
    }
}

static void sow(const life_board *board, life_rows rows, life_soup soup)
{
#pragma omp parallel for num_threads(life_threads_for(board))
    for (int64_t y = rows.top; y < rows.top + rows.count; y++) {
        sow_row(&board->grid, soup, y);
    }
}

static void paint(const life_board *board, const life_dab *dabs, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        board->grid.words[dabs[i].offset] |= dabs[i].bits;
    }
}

static void add_census(const life_board *board, life_rows rows, life_census *total)
{
#pragma omp parallel num_threads(life_threads_for(board))
    {
        life_census part = life_census_empty();
#pragma omp for nowait
        for (int64_t y = rows.top; y < rows.top + rows.count; y++) {
            for (int64_t index = 0; index < life_row_words(&board->grid); index++) {
                life_census_add_word(&part, &board->grid, y, index);
            }
        }
#pragma omp critical
        life_census_merge(total, &part);
    }
}

VECTORISED static void draw_row(const life_grid *grid, const life_picture *picture, int64_t row)
{
    for (int64_t column = 0; column < picture->width; column++) {
        picture->pixels[row * picture->width + column] = life_pixel(grid, picture, column, row);
    }
}

static void draw(const life_board *board, life_picture picture, int64_t top, int64_t bottom)
{
#pragma omp parallel for num_threads(life_threads_for(board))
    for (int64_t row = top; row < bottom; row++) {
        draw_row(&board->grid, &picture, row);
    }
}

static void turn(const life_board *board, const life_grid *to)
{
#pragma omp parallel for num_threads(life_threads_for(board))
    for (int64_t square = 0; square < life_squares_in(to); square++) {
        life_turn_square(&board->grid, to, square);
    }
}

const life_backend LIFE_ON_CPU = {pitch, choose_stepper, sow, paint, add_census, draw, turn};
