#include "protocol/picture.h"

#include <png.h>

static int64_t scaled(int64_t side, int64_t longer, int64_t pixels)
{
    const int64_t rounded = (side * pixels + longer / 2) / longer;
    return rounded > 0 ? rounded : 1;
}

picture_size picture_size_of(int64_t width, int64_t height, int64_t longer_side)
{
    const int64_t longer = width > height ? width : height;
    return (picture_size){scaled(width, longer, longer_side), scaled(height, longer, longer_side)};
}

bool picture_write(FILE *file, const uint8_t *pixels, picture_size size, const picture_palette *palette,
                   failure *why)
{
    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = (png_uint_32)size.width,
        .height = (png_uint_32)size.height,
        .format = PNG_FORMAT_RGB_COLORMAP,
        .flags = PNG_IMAGE_FLAG_FAST,
        .colormap_entries = 256,
    };
    if (!png_image_write_to_stdio(&image, file, 0, pixels, 0, palette->rgb)) {
        return ferror(file) ? fail_errno(why, "cannot write the picture")
                            : fail(why, FAIL_STORAGE, NULL, "cannot write the picture: %s", image.message);
    }
    return true;
}
