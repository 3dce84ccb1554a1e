/*
 * A kept frame is its own range and then 16 bits for each pixel within that, which is ample for the 8 bits of
 * the animation's wider range. A grid that is smaller than the picture is kept cell by cell, and enlarged
 * later.
 */
#include "gpu/kinds/evolve/pictures.h"

#include "gpu/runtime/animation_file.h"
#include "gpu/runtime/picture_file.h"
#include "protocol/kinds/evolve/traits.h"

enum {
    FRAMES_SCRATCH = 0
};

typedef struct {
    value_range range;
    uint16_t shades[];
} kept_frame;

/* On the device; or NULL. */
static void *draw_shown(evolve_world *world, value_range range, picture_size size, size_t shade_bytes)
{
    job_run *const run = world->run;
    const int64_t pixels = size.width * size.height;
    drawing_task task = {world->model.box.shape,
                         world_field(world, world->spec->shown),
                         range.lowest,
                         range.highest,
                         .picture = shape_of((int)size.width, (int)size.height, 1),
                         .has_wide_shades = shade_bytes == sizeof(uint16_t),
                         .shades = device_allocate(run->stream, (size_t)pixels * shade_bytes)};
    for (; task.shades != NULL && task.first_pixel < pixels; task.first_pixel += task.pixel_count) {
        if (!run_keep_going(run)) {
            device_release(run->stream, task.shades);
            return NULL;
        }
        task.pixel_count = lesser(PICTURE_PIXELS_AT_A_TIME, pixels - task.first_pixel);
        world->reporter->draw(run->stream, &task);
    }
    return task.shades;
}

static picture_palette palette_for(const evolve_spec *spec, value_range range)
{
    picture_palette palette;
    picture_fill_uniform_palette(&palette);
    palette.scale = (picture_scale){spec->names[spec->shown], range.lowest, range.highest, UINT8_MAX};
    return palette;
}

bool write_final_picture(evolve_world *world, value_range range)
{
    const picture_size size = evolve_picture_size(world->spec);
    const picture_palette palette = palette_for(world->spec, range);
    uint8_t *const shades = draw_shown(world, range, size, sizeof *shades);
    const bool is_written = run_write_picture(world->run, EVOLVE_FINAL_PNG, shades, size, &palette);
    device_release(world->run->stream, shades);
    return is_written;
}

static size_t bytes_of_shades(picture_size size)
{
    return (size_t)(size.width * size.height) * sizeof(uint16_t);
}

bool keep_frame(evolve_world *world, value_range range)
{
    job_run *const run = world->run;
    const picture_size size = evolve_kept_frame_size(world->spec);
    const size_t bytes = sizeof(kept_frame) + bytes_of_shades(size);
    uint16_t *const shades = draw_shown(world, range, size, sizeof *shades);
    kept_frame *const frame = shades != NULL ? run_allocate(run, (int64_t)bytes, 1) : NULL;
    FILE *const file = frame != NULL ? run_scratch(run, FRAMES_SCRATCH) : NULL;
    const bool is_read =
        file != NULL && device_read(run->stream, frame->shades, shades, bytes_of_shades(size));
    if (is_read) {
        frame->range = range;
        fwrite(frame, 1, bytes, file);
    }
    run_free(run, frame);
    device_release(run->stream, shades);
    return is_read;
}

/* Where a pixel's centre is among the kept ones, along one axis. */
typedef struct {
    int before;
    int after;
    float weight; /* of the one after */
} blend;

typedef struct {
    job_run *run;
    value_range range;
    picture_size kept;
    picture_size drawn;
    size_t frame_bytes;
    blend *columns;
} animator;

static blend blend_at(int64_t pixel, int64_t drawn, int64_t kept)
{
    const double at =
        fmin(fmax(((double)pixel + 0.5) * (double)kept / (double)drawn - 0.5, 0), (double)kept - 1);
    return (blend){(int)at, (int)lesser((int64_t)at + 1, kept - 1), (float)(at - floor(at))};
}

static bool fetch_frame(void *context, int64_t frame, void *fetched)
{
    const animator *const self = context;
    return run_read_scratch(self->run, FRAMES_SCRATCH, frame * (int64_t)self->frame_bytes, fetched,
                            self->frame_bytes);
}

static float blended(float before, float after, float weight)
{
    return before + (after - before) * weight;
}

static void draw_frame(void *context, int64_t index, const void *fetched, uint8_t *pixels)
{
    (void)index;
    const animator *const self = context;
    const kept_frame *const frame = fetched;
    const double darkest =
        UINT8_MAX * share_of_range(frame->range.lowest, self->range.lowest, self->range.highest);
    const double brightest =
        UINT8_MAX * share_of_range(frame->range.highest, self->range.lowest, self->range.highest);
    const float scale = (float)((brightest - darkest) / UINT16_MAX);
    const float offset = (float)(darkest + 0.5); /* so that truncating rounds */
    for (int64_t y = 0; y < self->drawn.height; y++) {
        const blend rows = blend_at(y, self->drawn.height, self->kept.height);
        const uint16_t *const upper = frame->shades + rows.before * self->kept.width;
        const uint16_t *const lower = frame->shades + rows.after * self->kept.width;
        for (const blend *column = self->columns; column < self->columns + self->drawn.width; column++) {
            const float above = blended(upper[column->before], upper[column->after], column->weight);
            const float below = blended(lower[column->before], lower[column->after], column->weight);
            *pixels++ = (uint8_t)(offset + scale * blended(above, below, rows.weight));
        }
    }
}

bool write_animation(evolve_world *world, value_range range)
{
    job_run *const run = world->run;
    animator self = {run, range, evolve_kept_frame_size(world->spec),
                     .drawn = evolve_picture_size(world->spec)};
    self.frame_bytes = sizeof(kept_frame) + bytes_of_shades(self.kept);
    self.columns = run_allocate(run, self.drawn.width, sizeof *self.columns);
    if (self.columns == NULL) {
        return false;
    }
    for (int64_t x = 0; x < self.drawn.width; x++) {
        self.columns[x] = blend_at(x, self.drawn.width, self.kept.width);
    }
    const picture_palette palette = palette_for(world->spec, range);
    const animation film = {self.drawn,       &palette,  evolve_record_count(world->spec), &self, fetch_frame,
                            self.frame_bytes, draw_frame};
    const bool is_written = run_write_animation(run, EVOLVE_ANIMATION_GIF, &film);
    run_free(run, self.columns);
    return is_written;
}
