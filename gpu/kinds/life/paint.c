/* A pattern's runs come in any order, so they go to the device as lists of the words that they touch. */
#include "gpu/kinds/life/paint.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/spec.h"

#include <stdlib.h>

enum {
    MAX_DABS = 1 << 14
};

typedef struct {
    const life_backend *backend;
    const life_board *board;
    job_run *run;
    life_dab *on_device;
    life_dab dabs[MAX_DABS];
    int64_t count;
    int64_t latest[LIFE_MAX_PLANES]; /* the dab that each plane's next run is likeliest to share */
} brush;

static bool send_dabs(brush *self)
{
    if (self->count > 0) {
        device_write(self->board->stream, self->on_device, self->dabs,
                     (size_t)self->count * sizeof *self->dabs);
        self->backend->paint(self->board, self->on_device, self->count);
        self->count = 0;
    }
    return run_keep_going(self->run);
}

static bool add_dab(brush *self, int plane, life_dab dab)
{
    const int64_t latest = self->latest[plane];
    if (latest < self->count && self->dabs[latest].offset == dab.offset) {
        self->dabs[latest].bits |= dab.bits;
        return true;
    }
    self->latest[plane] = self->count;
    self->dabs[self->count++] = dab;
    return self->count < MAX_DABS || send_dabs(self);
}

static bool paint_run(void *context, life_run cells)
{
    brush *const self = context;
    const life_spec *const spec = self->run->spec->own;
    const life_grid *const grid = &self->board->grid;
    const int64_t x = cells.x + spec->shift_x;
    const int64_t y = cells.y + spec->shift_y;
    const int64_t end = x + cells.length;
    if (x < 0 || end > grid->width || y < 0 || y >= grid->height || cells.state >= self->board->law.states) {
        return fail(&self->run->why, FAIL_STORAGE, NULL,
                    "the pattern's file has changed since it was checked");
    }
    for (uint64_t planes = (uint64_t)cells.state; planes != 0; planes &= planes - 1) {
        const int plane = lowest_bit(planes);
        const int64_t row = life_grid_row(grid, y, plane) - grid->words;
        for (int64_t index = x / 64; 64 * index < end; index++) {
            const uint64_t bits = low_bits(end - 64 * index) & ~low_bits(x - 64 * index);
            if (!add_dab(self, plane, (life_dab){row + index, bits})) {
                return false;
            }
        }
    }
    return true;
}

bool life_paint_pattern(const life_backend *device_side, const life_board *board, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const source_location location = job_input(run->inputs, "pattern", &spec->pattern);
    brush *const self = must_allocate(sizeof *self);
    self->backend = device_side;
    self->board = board;
    self->run = run;
    self->on_device = device_allocate(run->stream, sizeof self->dabs);

    life_pattern pattern;
    const bool painted =
        self->on_device != NULL &&
        life_pattern_read(&location, &(life_painter){paint_run, self}, &pattern, &run->why) &&
        send_dabs(self);
    device_release(run->stream, self->on_device);
    free(self);
    return painted;
}
