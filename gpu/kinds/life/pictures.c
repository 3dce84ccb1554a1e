#include "gpu/kinds/life/pictures.h"

#include "gpu/kinds/life/plane.h"
#include "gpu/runtime/animation_file.h"
#include "gpu/runtime/picture_file.h"

#include <math.h>

enum {
    FRAMES_SCRATCH = 0
};

/*
 * From night blue to pale gold, rising fast at first, since most grids are sparse. Dying cells need colours
 * between those, so that their states can be told apart.
 */
static void fill_palette(picture_palette *palette, int states)
{
    static const double DEAD[3] = {13, 17, 33};
    static const double ALIVE[3] = {255, 236, 170};
    picture_fill_uniform_palette(palette);
    const char *const quantity = states > 2 ? "brightness of cells" : "share of live cells";
    palette->scale = (picture_scale){quantity, 0, 1, UINT8_MAX};
    palette->has_background = true;
    for (int share = 0; share < (states > 2 ? 1 : 256); share++) {
        const double brightness = pow(share / 255.0, 0.4);
        for (int k = 0; k < 3; k++) {
            palette->rgb[share][k] = (uint8_t)lround(DEAD[k] + (ALIVE[k] - DEAD[k]) * brightness);
        }
    }
}

/* An empty box is shown as one dead cell. */
static life_box view_of(life_box box)
{
    return (life_box){box.left, box.top, greater(box.width, 1), greater(box.height, 1)};
}

static picture_size size_for(const life_spec *spec, life_box view)
{
    const bool is_set = spec->image_size.origin != ABSENT;
    return picture_size_of(view.width, view.height,
                           is_set ? spec->image_size.value : picture_usual_side(view.width, view.height));
}

/* Returns the pixels in the device's memory, for the caller to release; or NULL. */
static uint8_t *draw(life_world *world, job_run *run, life_box view, picture_size size)
{
    const life_board *const board = life_world_unpacked(world);
    uint8_t *const pixels = device_allocate(run->stream, (size_t)(size.width * size.height));
    if (pixels == NULL) {
        return NULL;
    }
    view.left -= world->area.left;
    view.top -= world->area.top;
    const life_picture picture = {pixels, size.width, size.height, board->rule.states, view};
    const int64_t rows = divide_up(PICTURE_PIXELS_AT_A_TIME, size.width);
    for (int64_t top = 0; top < size.height; top += rows) {
        if (!run_keep_going(run)) {
            device_release(run->stream, pixels);
            return NULL;
        }
        world->backend->draw(board, picture, top, lesser(top + rows, size.height));
    }
    return pixels;
}

bool life_write_png(life_world *world, job_run *run)
{
    const life_box view = view_of(world->area);
    const picture_size size = size_for(run->spec->own, view);
    picture_palette palette;
    fill_palette(&palette, world->board.rule.states);
    uint8_t *const pixels = draw(world, run, view, size);
    const bool is_written = pixels != NULL && run_write_picture(run, LIFE_FINAL_PNG, pixels, size, &palette);
    device_release(run->stream, pixels);
    return is_written;
}

bool life_film_widen(life_film *film, life_world *world, job_run *run)
{
    life_box box;
    if (!life_world_extent(world, run, &box)) {
        return false;
    }
    const life_box window = film->window.width > 0 ? film->window : box;
    if (box.width > 0) {
        const int64_t left = lesser(window.left, box.left);
        const int64_t top = lesser(window.top, box.top);
        film->window = (life_box){left, top, greater(window.left + window.width, box.left + box.width) - left,
                                  greater(window.top + window.height, box.top + box.height) - top};
    }
    return true;
}

/* A frame that is to be enlarged is kept at a pixel a cell. */
static picture_size kept_size(const life_spec *spec, life_box view)
{
    const picture_size size = size_for(spec, view);
    return (picture_size){lesser(size.width, view.width), lesser(size.height, view.height)};
}

static bool append_pixels(job_run *run, const uint8_t *on_device, int64_t count)
{
    FILE *const file = run_scratch(run, FRAMES_SCRATCH);
    uint8_t *const piece = run_allocate(run, lesser(count, PICTURE_PIXELS_AT_A_TIME), 1);
    bool is_going = file != NULL && piece != NULL;
    for (int64_t first = 0; first < count && is_going; first += PICTURE_PIXELS_AT_A_TIME) {
        const size_t length = (size_t)lesser(count - first, PICTURE_PIXELS_AT_A_TIME);
        is_going = device_read(run->stream, piece, on_device + first, length);
        fwrite(piece, 1, length, file);
    }
    run_free(run, piece);
    return is_going;
}

bool life_film_add_frame(life_film *film, life_world *world, job_run *run)
{
    const life_box view = view_of(film->window);
    const picture_size size = kept_size(run->spec->own, view);
    uint8_t *const pixels = draw(world, run, view, size);
    const bool is_added = pixels != NULL && append_pixels(run, pixels, size.width * size.height);
    device_release(run->stream, pixels);
    film->frames++;
    return is_added;
}

typedef struct {
    job_run *run;
    picture_size kept;
    picture_size shown;
} projector;

static bool fetch_frame(void *context, int64_t frame, void *fetched)
{
    const projector *const self = context;
    const int64_t bytes = self->kept.width * self->kept.height;
    return run_read_scratch(self->run, FRAMES_SCRATCH, frame * bytes, fetched, (size_t)bytes);
}

static void enlarge_frame(void *context, int64_t frame, const void *fetched, uint8_t *pixels)
{
    (void)frame;
    const projector *const self = context;
    const picture_size kept = self->kept;
    const picture_size shown = self->shown;
    for (int64_t row = 0; row < shown.height; row++, pixels += shown.width) {
        const int64_t y = life_cell_under(row, kept.height, shown.height);
        if (row > 0 && y == life_cell_under(row - 1, kept.height, shown.height)) {
            memcpy(pixels, pixels - shown.width, (size_t)shown.width);
            continue;
        }
        const uint8_t *const cells = (const uint8_t *)fetched + y * kept.width;
        for (int64_t column = 0; column < shown.width; column++) {
            pixels[column] = cells[life_cell_under(column, kept.width, shown.width)];
        }
    }
}

bool life_film_write(const life_film *film, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    const life_box view = view_of(film->window);
    projector self = {run, kept_size(spec, view), size_for(spec, view)};
    const bool is_enlarged = self.kept.width < self.shown.width || self.kept.height < self.shown.height;
    picture_palette palette;
    fill_palette(&palette, spec->transitions.states);
    return run_write_animation(run, LIFE_ANIMATION_GIF,
                               &(animation){.size = self.shown,
                                            .palette = &palette,
                                            .frames = film->frames,
                                            .context = &self,
                                            .fetch = fetch_frame,
                                            .source_bytes = (size_t)(self.kept.width * self.kept.height),
                                            .draw = is_enlarged ? enlarge_frame : NULL});
}
