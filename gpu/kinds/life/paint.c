/* Puts a pattern on the board. Its runs come in any order, so they go to the device as batches of patches. */
#include "gpu/kinds/life/paint.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/pattern_read.h"
#include "protocol/kinds/life/spec.h"

#include <stdlib.h>

enum {
    MAX_PATCHES = 1 << 14
};

typedef struct {
    const life_backend *backend;
    const life_board *board;
    job_run *run;
    life_patch *on_device;
    life_patch patches[MAX_PATCHES];
    int64_t count;
    int64_t latest[LIFE_MAX_PLANES]; /* each plane's last patch, which its next run may extend */
} patch_batch;

static bool flush_patches(patch_batch *self)
{
    if (self->count > 0) {
        device_write(self->board->stream, self->on_device, self->patches,
                     (size_t)self->count * sizeof *self->patches);
        self->backend->paint(self->board, self->on_device, self->count);
        self->count = 0;
    }
    return run_keep_going(self->run);
}

static bool add_patch(patch_batch *self, int plane, life_patch patch)
{
    const int64_t latest = self->latest[plane];
    if (latest < self->count && self->patches[latest].offset == patch.offset) {
        self->patches[latest].bits |= patch.bits;
        return true;
    }
    self->latest[plane] = self->count;
    self->patches[self->count++] = patch;
    return self->count < MAX_PATCHES || flush_patches(self);
}

static bool paint_run(void *context, life_run cells)
{
    patch_batch *const self = context;
    const life_spec *const spec = self->run->spec->own;
    const life_grid *const grid = &self->board->grid;
    const int64_t x = cells.x + spec->shift_x - spec->left;
    const int64_t y = cells.y + spec->shift_y - spec->top;
    const int64_t end = x + cells.length;
    if (x < 0 || end > grid->width || y < 0 || y >= grid->height || cells.state >= self->board->rule.states) {
        return fail(&self->run->why, FAIL_STORAGE, NULL,
                    "the pattern's file has changed since it was checked");
    }
    for (uint64_t planes = (uint64_t)cells.state; planes != 0; planes &= planes - 1) {
        const int plane = lowest_bit(planes);
        const int64_t row = life_grid_row(grid, y, plane) - grid->words;
        for (int64_t index = x / 64; 64 * index < end; index++) {
            const uint64_t bits = low_bits(end - 64 * index) & ~low_bits(x - 64 * index);
            if (!add_patch(self, plane, (life_patch){row + index, bits})) {
                return false;
            }
        }
    }
    return true;
}

bool life_paint_pattern(const life_backend *kernels, const life_board *board, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const source_location location = job_input(run->inputs, &spec->pattern);
    patch_batch *const self = must_allocate(sizeof *self);
    self->backend = kernels;
    self->board = board;
    self->run = run;
    self->on_device = device_allocate(run->stream, sizeof self->patches);

    life_pattern pattern;
    const bool painted = self->on_device != NULL &&
                         life_pattern_read(&location, life_meaning_of_states(spec),
                                           &(life_painter){paint_run, self}, &pattern, &run->why) &&
                         flush_patches(self);
    device_release(run->stream, self->on_device);
    free(self);
    return painted;
}
