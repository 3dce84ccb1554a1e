#include "gpu/kinds/life/host_copy.h"

enum {
    BAND_WORDS = 1 << 17
};

static size_t bytes_of(const life_grid *grid)
{
    return (size_t)life_grid_words(grid) * sizeof *grid->words;
}

/* Its words are zeroed, or NULL. */
static life_grid allocate_band(job_run *run, const life_grid *grid)
{
    life_grid band = *grid;
    band.height = lesser(divide_up(BAND_WORDS, grid->pitch * grid->planes), grid->height);
    band.words = run_allocate(run, life_grid_words(&band), sizeof *band.words);
    return band;
}

bool life_world_visit(life_world *world, job_run *run, int64_t top, int64_t bottom, life_band_visitor *visit,
                      void *context)
{
    const life_grid *const grid = &life_world_unpacked(world)->grid;
    life_grid band = allocate_band(run, grid);
    bool is_going = band.words != NULL;
    for (int64_t first = top; first < bottom && is_going; first += band.height) {
        band.height = lesser(band.height, bottom - first);
        is_going = run_keep_going(run) &&
                   device_read(run->stream, band.words, life_grid_row(grid, first, 0), bytes_of(&band)) &&
                   visit(context, &band, first);
    }
    run_free(run, band.words);
    return is_going;
}

static bool transfer_band(const life_grid *band, uint64_t *on_device, job_run *run, checkpoint *saved)
{
    const bool is_restoring = checkpoint_is_restoring(saved);
    if (!is_restoring && !device_read(run->stream, band->words, on_device, bytes_of(band))) {
        return false;
    }
    const int64_t words = life_row_words(band);
    for (int64_t k = 0; k < band->height * band->planes; k++) {
        uint64_t *const row = band->words + k * band->pitch;
        row[words - 1] &= low_bits(band->width - 64 * (words - 1));
        if (!checkpoint_host(saved, row, (size_t)words * sizeof *row)) {
            return false;
        }
    }
    if (is_restoring) {
        device_write(run->stream, on_device, band->words, bytes_of(band));
    }
    return true;
}

static bool transfer_place(life_world *world, job_run *run, checkpoint *saved)
{
    life_box area = world->area;
    return checkpoint_host(saved, &world->seed, sizeof world->seed) &&
           checkpoint_host(saved, &world->generation, sizeof world->generation) &&
           checkpoint_host(saved, &area, sizeof area) &&
           (!checkpoint_is_restoring(saved) || life_world_clear(world, run, area));
}

bool life_world_transfer(life_world *world, job_run *run, checkpoint *saved)
{
    if (!transfer_place(world, run, saved)) {
        return false;
    }
    const life_grid *const grid = &life_world_unpacked(world)->grid;
    life_grid band = allocate_band(run, grid);
    bool is_going = band.words != NULL;
    for (int64_t top = 0; top < grid->height && is_going; top += band.height) {
        band.height = lesser(band.height, grid->height - top);
        is_going = transfer_band(&band, life_grid_row(grid, top, 0), run, saved);
    }
    run_free(run, band.words);
    return is_going && device_wait(run->stream);
}
