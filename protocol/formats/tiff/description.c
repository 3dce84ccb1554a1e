#include "protocol/formats/tiff/description.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Parsed JSON is many times the size of its text. */
static const size_t MAX_JSON_BYTES = 1 << 20;

static int64_t number_after(const char *text, const char *key)
{
    const char *const found = strstr(text, key);
    return found != NULL ? strtoll(found + strlen(key), NULL, 10) : 0;
}

/* Lines such as "images=40". */
static tiff_description parse_imagej(const char *text)
{
    return (tiff_description){
        .pages = number_after(text, "\nimages="),
        .axes = (number_after(text, "\nchannels=") > 1) + (number_after(text, "\nslices=") > 1) +
                (number_after(text, "\nframes=") > 1),
    };
}

/* XML. Its pages may be spread over several files, so their number says nothing of this one. */
static tiff_description parse_ome(const char *text, int channels)
{
    return (tiff_description){
        .axes = (number_after(text, " SizeC=\"") > channels) + (number_after(text, " SizeZ=\"") > 1) +
                (number_after(text, " SizeT=\"") > 1),
    };
}

/* JSON, with the shape of the array that was saved: {"shape": [40, 512, 512]}. */
static tiff_description parse_tifffile(const char *text, int64_t width, int64_t height, int channels)
{
    json_t *const metadata = json_loads(text, 0, NULL);
    const json_t *const shape = json_object_get(metadata, "shape");
    const double page_values = (double)width * (double)height * channels;
    double values = 1;
    int long_axes = 0;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const double side = json_number_value(json_array_get(shape, i));
        values *= side;
        long_axes += side > 1;
    }
    tiff_description description = {0};
    if (values >= page_values && page_values >= 1 && values < 0x1p62) {
        description.pages = (int64_t)(values / page_values);
        description.axes = long_axes - (width > 1) - (height > 1) - (channels > 1);
        description.planes_are_slices = description.pages == 1 && json_array_size(shape) == 3;
    }
    json_decref(metadata);
    return description;
}

tiff_description tiff_description_parse(const char *text, int64_t width, int64_t height, int channels)
{
    if (strncmp(text, "ImageJ=", strlen("ImageJ=")) == 0) {
        return parse_imagej(text);
    }
    if (text[0] == '{' && strlen(text) <= MAX_JSON_BYTES) {
        return parse_tifffile(text, width, height, channels);
    }
    return strstr(text, "<OME") != NULL ? parse_ome(text, channels) : (tiff_description){0};
}
