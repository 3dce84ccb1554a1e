/*
 * giflib compresses on one core, but a GIF's frames do not depend on each other. So each is made as a file of
 * its own, of which only the frame is kept; the first also gives the header. One with no frame gives the
 * legend and the trailer.
 */
#include "gpu/runtime/animation_file.h"

#include "gpu/runtime/parallel_chunks.h"
#include "gpu/runtime/picture_legend.h"
#include "protocol/base/portable.h"

#include <gif_lib.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_BATCH_FRAMES = 64,
    MAX_FRAMES_A_THREAD = 4,
    BYTES_PER_PIXEL = 5, /* its own, and its code in a buffer that doubles */
    SOURCE_ALIGNMENT = 16,

    /* In hundredths of a second. A short film is slowed down, so that it can be followed. */
    SHORTEST_DELAY = 4,
    LONGEST_DELAY = 25,
    SHORTEST_FILM = 400
};

typedef struct {
    const animation *film;
    FILE *file;
    int64_t first; /* the batch's first frame */
    size_t source_stride;
    char *sources;
    uint8_t *pixels;
    picture_region foregrounds[MAX_BATCH_FRAMES];
    picture_region foreground; /* of all frames written so far */
    atomic_bool has_failed;
} animation_writer;

typedef struct {
    FILE *to;
    bool is_kept;
} frame_sink;

static int write_if_kept(GifFileType *gif, const GifByteType *bytes, int length)
{
    const frame_sink *const sink = gif->UserData;
    if (sink->is_kept) {
        fwrite(bytes, 1, (size_t)length, sink->to);
    }
    return length;
}

static bool put_header(GifFileType *gif, const animation *film)
{
    static const char APPLICATION[] = "NETSCAPE2.0";
    static const uint8_t LOOP_FOREVER[] = {1, 0, 0};
    GifColorType colours[256];
    for (int shade = 0; shade < 256; shade++) {
        const uint8_t *const rgb = film->palette->rgb[shade];
        colours[shade] = (GifColorType){rgb[0], rgb[1], rgb[2]};
    }
    const ColorMapObject map = {.ColorCount = 256, .BitsPerPixel = 8, .Colors = colours};
    EGifSetGifVersion(gif, true);
    return EGifPutScreenDesc(gif, (int)film->size.width, (int)film->size.height, 8, 0, &map) == GIF_OK &&
           EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) == GIF_OK &&
           EGifPutExtensionBlock(gif, sizeof APPLICATION - 1, APPLICATION) == GIF_OK &&
           EGifPutExtensionBlock(gif, sizeof LOOP_FOREVER, LOOP_FOREVER) == GIF_OK &&
           EGifPutExtensionTrailer(gif) == GIF_OK;
}

static bool put_frame(GifFileType *gif, const animation *film, uint8_t *pixels)
{
    const int width = (int)film->size.width;
    const int64_t delay = lesser(greater(SHORTEST_FILM / film->frames, SHORTEST_DELAY), LONGEST_DELAY);
    const GraphicsControlBlock control = {
        .DisposalMode = DISPOSE_DO_NOT, .DelayTime = (int)delay, .TransparentColor = NO_TRANSPARENT_COLOR};
    GifByteType extension[4];
    const int length = (int)EGifGCBToExtension(&control, extension);
    bool is_put = EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, length, extension) == GIF_OK &&
                  EGifPutImageDesc(gif, 0, 0, width, (int)film->size.height, false, NULL) == GIF_OK;
    for (int64_t y = 0; y < film->size.height && is_put; y++) {
        is_put = EGifPutLine(gif, pixels + y * width, width) == GIF_OK;
    }
    return is_put;
}

static void compress_frame(void *context, int64_t place, FILE *to)
{
    animation_writer *const writer = context;
    const animation *const film = writer->film;
    const int64_t frame = writer->first + place;
    void *const fetched = writer->sources + (size_t)place * writer->source_stride;
    uint8_t *pixels = fetched;
    if (film->draw != NULL) {
        pixels = writer->pixels + place * film->size.width * film->size.height;
        film->draw(film->context, frame, fetched, pixels);
    }
    writer->foregrounds[place] = picture_foreground(pixels, film->size, film->palette);
    frame_sink sink = {to, .is_kept = frame == 0};
    GifFileType *const gif = EGifOpen(&sink, write_if_kept, NULL);
    const bool has_header = gif != NULL && put_header(gif, film);
    sink.is_kept = true;
    if (!has_header || !put_frame(gif, film, pixels)) {
        writer->has_failed = true;
    }
    sink.is_kept = false;
    EGifCloseFile(gif, NULL);
}

static void write_frame(void *context, int64_t place, const void *bytes, size_t length)
{
    animation_writer *const writer = context;
    fwrite(bytes, 1, length, writer->file);
    writer->foreground = picture_region_union(writer->foreground, writer->foregrounds[place]);
}

/* The runner checks the stream for write errors, so giflib can fail only to allocate. */
static bool fail_to_allocate(job_run *run)
{
    return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL, "the host has no memory to write the animation");
}

static bool write_ending(const animation_writer *writer, job_run *run)
{
    frame_sink sink = {writer->file, .is_kept = true};
    GifFileType *const gif = EGifOpen(&sink, write_if_kept, NULL);
    char *const legend = picture_legend(writer->film->palette, writer->foreground);
    const bool is_put = gif != NULL && (legend == NULL || EGifPutComment(gif, legend) == GIF_OK);
    free(legend);
    EGifCloseFile(gif, NULL);
    return is_put || fail_to_allocate(run);
}

static bool write_batch(animation_writer *writer, job_run *run, int64_t count)
{
    const animation *const film = writer->film;
    for (int64_t place = 0; place < count; place++) {
        void *const fetched = writer->sources + (size_t)place * writer->source_stride;
        if (!film->fetch(film->context, writer->first + place, fetched)) {
            return false;
        }
    }
    return run_parallel_chunks(run, count, compress_frame, write_frame, writer) &&
           (!writer->has_failed || fail_to_allocate(run));
}

/* As many for each thread, if that many fit, so that none waits for the others. */
static int64_t frames_in_batch(int64_t frame_bytes, int threads)
{
    const int64_t fitting = lesser(greater(ANIMATION_BATCH_BYTES / frame_bytes, 1), MAX_BATCH_FRAMES);
    return fitting < threads ? fitting : threads * lesser(fitting / threads, MAX_FRAMES_A_THREAD);
}

bool run_write_animation(job_run *run, int output, const animation *film)
{
    const int64_t area = film->size.width * film->size.height;
    const int64_t stride = divide_up((int64_t)film->source_bytes, SOURCE_ALIGNMENT) * SOURCE_ALIGNMENT;
    const int64_t batch =
        lesser(frames_in_batch(stride + BYTES_PER_PIXEL * area, run->stream->host_threads), film->frames);

    animation_writer writer = {film, run_output(run, output), .source_stride = (size_t)stride};
    writer.sources = writer.file != NULL ? run_allocate(run, batch, (size_t)stride) : NULL;
    writer.pixels =
        writer.sources != NULL ? run_allocate(run, batch, film->draw != NULL ? (size_t)area : 1) : NULL;
    bool is_going = writer.pixels != NULL;
    for (; writer.first < film->frames && is_going; writer.first += batch) {
        is_going = write_batch(&writer, run, lesser(batch, film->frames - writer.first));
    }
    run_free(run, writer.pixels);
    run_free(run, writer.sources);
    return is_going && write_ending(&writer, run);
}
