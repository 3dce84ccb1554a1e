#include "protocol/formats/image.h"

#include "protocol/base/memory.h"
#include "protocol/formats/image_npy.h"
#include "protocol/formats/image_png.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/tiff/read.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    bool (*describe)(const source_location *location, image_layout *layout, failure *why);
    bool (*read)(const source_location *location, image_sink *sink, failure *why);
} image_reader;

static const image_reader TIFF_READER = {tiff_describe, tiff_read};
static const image_reader PNG_READER = {image_png_describe, image_png_read};
static const image_reader NPY_READER = {image_npy_describe, image_npy_read};

typedef struct {
    const char *bytes;
    size_t length;
    const image_reader *reader;
    const char *name;
} signature;

/* Those without a reader are there to be named in a refusal. */
static const signature SIGNATURES[] = {
    {"II*\0", 4, &TIFF_READER, NULL},     {"MM\0*", 4, &TIFF_READER, NULL},
    {"II+\0", 4, &TIFF_READER, NULL}, /* BigTIFF */
    {"MM\0+", 4, &TIFF_READER, NULL},     {"\x89PNG", 4, &PNG_READER, NULL},
    {"\x93NUM", 4, &NPY_READER, NULL},    {"\xFF\xD8\xFF", 3, NULL, "a JPEG"},
    {"GIF8", 4, NULL, "a GIF"},           {"BM", 2, NULL, "a BMP"},
    {"PK\3\4", 4, NULL, "a zip archive"}, {"\x89HDF", 4, NULL, "HDF5"},
};

static const signature *find_signature(const char *start, size_t length)
{
    for (const signature *known = SIGNATURES; known < SIGNATURES + COUNT_OF(SIGNATURES); known++) {
        if (length >= known->length && memcmp(start, known->bytes, known->length) == 0) {
            return known;
        }
    }
    return NULL;
}

bool image_needs_library(const char *start, size_t length)
{
    const signature *const found = find_signature(start, length);
    return found != NULL && (found->reader == &TIFF_READER || found->reader == &PNG_READER);
}

static const image_reader *find_reader(const source_location *location, failure *why)
{
    source in;
    if (!source_open_binary(&in, location, why)) {
        return NULL;
    }
    char start[IMAGE_SIGNATURE_BYTES] = {0};
    const size_t length = source_read(&in, start, sizeof start);
    if (!source_close(&in, why)) {
        return NULL;
    }
    const signature *const found = find_signature(start, length);
    if (found != NULL && found->reader != NULL) {
        return found->reader;
    }
    const char *const unknown = length == 0 ? "empty" : "of an unknown format";
    fail(why, FAIL_INVALID, NULL, "the file is %s; an image must be a TIFF, a PNG or a .npy file",
         found != NULL ? found->name : unknown);
    return NULL;
}

bool image_describe(const source_location *location, image_layout *layout, failure *why)
{
    static const char QUERY[] = "image layout";
    if (memo_recall(location, QUERY, layout, sizeof *layout)) {
        return true;
    }
    memset(layout, 0, sizeof *layout);
    const image_reader *const reader = find_reader(location, why);
    if (reader == NULL || !reader->describe(location, layout, why)) {
        return false;
    }
    memo_keep(location, QUERY, layout, sizeof *layout);
    return true;
}

bool image_read(const source_location *location, image_visitor visitor, failure *why)
{
    const image_reader *const reader = find_reader(location, why);
    if (reader == NULL) {
        return false;
    }
    image_sink sink = {.location = location, .visitor = visitor, .part = must_allocate(IMAGE_PART_BYTES)};
    const bool read = reader->read(location, &sink, why) && image_sink_flush(&sink, why);
    free(sink.part);
    return read;
}

static bool discard(void *context, const image_part *part, failure *why)
{
    (void)context;
    (void)part;
    (void)why;
    return true;
}

bool image_check(const source_location *location, failure *why)
{
    static const char QUERY[] = "image decodes";
    failure found = {0};
    if (!memo_recall(location, QUERY, &found, sizeof found)) {
        image_read(location, (image_visitor){discard, NULL}, &found);
        memo_keep(location, QUERY, &found, sizeof found);
    }
    if (found.code != FAIL_NONE) {
        *why = found;
    }
    return found.code == FAIL_NONE;
}
