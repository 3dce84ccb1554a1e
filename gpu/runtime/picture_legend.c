#include "gpu/runtime/picture_legend.h"

#include "protocol/base/json_text.h"
#include "protocol/base/portable.h"

#include <math.h>
#include <string.h>

picture_region picture_region_union(picture_region one, picture_region other)
{
    if (one.right == 0 || other.right == 0) {
        return one.right == 0 ? other : one;
    }
    return (picture_region){lesser(one.left, other.left), lesser(one.top, other.top),
                            greater(one.right, other.right), greater(one.bottom, other.bottom)};
}

/* The first byte is 0 and each equals the next, which memcmp finds far sooner than a loop does. */
static bool is_blank(const uint8_t *pixels, int64_t count)
{
    return count == 0 || (pixels[0] == 0 && memcmp(pixels, pixels + 1, (size_t)count - 1) == 0);
}

picture_region picture_foreground(const uint8_t *pixels, picture_size size, const picture_palette *palette)
{
    picture_region found = {0};
    for (int64_t y = 0; y < size.height && palette->has_background; y++) {
        const uint8_t *const row = pixels + y * size.width;
        if (is_blank(row, size.width)) {
            continue;
        }
        picture_region in_row = {0, y, size.width, y + 1};
        while (row[in_row.left] == 0) {
            in_row.left++;
        }
        while (row[in_row.right - 1] == 0) {
            in_row.right--;
        }
        found = picture_region_union(found, in_row);
    }
    return found;
}

char *picture_legend(const picture_palette *palette, picture_region foreground)
{
    const picture_scale *const scale = &palette->scale;
    if (scale->quantity == NULL || !isfinite(scale->lowest) || !isfinite(scale->highest)) {
        return NULL;
    }
    json_t *const legend = json_pack("{s:s, s:[f, f], s:i}", "quantity", scale->quantity, "range",
                                     scale->lowest, scale->highest, "last_shade", scale->last_shade);
    if (foreground.right > 0) {
        json_object_set_new(legend, "foreground",
                            json_pack("[i, i, i, i]", (int)foreground.left, (int)foreground.top,
                                      (int)(foreground.right - foreground.left),
                                      (int)(foreground.bottom - foreground.top)));
    }
    char *const text = json_write(legend);
    json_decref(legend);
    return text;
}
