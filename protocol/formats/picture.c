#include "protocol/formats/picture.h"

#include "protocol/base/portable.h"
#include "protocol/base/reproducible.h"

enum {
    MIN_DEFAULT_SIDE = 512,
    MAX_DEFAULT_SIDE = 2048
};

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

int64_t picture_usual_side(int64_t width, int64_t height)
{
    return lesser(greater(greater(width, height), MIN_DEFAULT_SIDE), MAX_DEFAULT_SIDE);
}

static uint8_t srgb_byte(double linear)
{
    const double light = fmin(fmax(linear, 0), 1);
    return (uint8_t)lround(
        255 * (light <= 0.0031308 ? 12.92 * light : 1.055 * REPRODUCIBLE(pow)(light, 1 / 2.4) - 0.055));
}

/* A helix in Oklab, a colour space that is perceptually uniform. */
void picture_fill_uniform_palette(picture_palette *palette)
{
    static const double OKLAB_TO_LMS[3][2] = {
        {0.3963377774, 0.2158037573}, {-0.1055613458, -0.0638541728}, {-0.0894841775, -1.2914855480}};
    static const double LMS_TO_RGB[3][3] = {{4.0767416621, -3.3077115913, 0.2309699292},
                                            {-1.2684380046, 2.6097574011, -0.3413193965},
                                            {-0.0041960863, -0.7034186147, 1.7076147010}};
    *palette = (picture_palette){0};
    for (int shade = 0; shade < 256; shade++) {
        const double share = shade / 255.0;
        const double lightness = 0.25 + 0.67 * share;
        const double hue = (310 - 210 * share) * M_PI / 180;
        /* Lowest in cyan, where the gamut of sRGB is narrowest. */
        const double chroma = 0.098 + 0.25 * (share - 0.42) * (share - 0.42);
        const double a = chroma * REPRODUCIBLE(cos)(hue);
        const double b = chroma * REPRODUCIBLE(sin)(hue);
        double rgb[3] = {0};
        for (int cone = 0; cone < 3; cone++) {
            const double root = lightness + OKLAB_TO_LMS[cone][0] * a + OKLAB_TO_LMS[cone][1] * b;
            for (int k = 0; k < 3; k++) {
                rgb[k] += LMS_TO_RGB[k][cone] * root * root * root;
            }
        }
        for (int k = 0; k < 3; k++) {
            palette->rgb[shade][k] = srgb_byte(rgb[k]);
        }
    }
}
