#include "gpu/genetics/plot/label.h"

#include <math.h>
#include <stb/stb_truetype.h>
#include <unistr.h>

/* The build sets PLOT_FONT_PATH to a TrueType file. */
__asm__(".pushsection .rodata\n"
        "PLOT_FONT: .incbin \"" PLOT_FONT_PATH "\"\n"
        ".popsection");
extern const unsigned char PLOT_FONT[] __attribute__((visibility("hidden")));

static const double HALF_DIGIT_HEIGHT = 0.31; /* of a line's */

typedef struct {
    canvas *target;
    label_style style;
    stbtt_fontinfo font;
    float scale;
    int x, y; /* of the start of the baseline */
} typesetter;

static float advance_of(const typesetter *self, ucs4_t character)
{
    int advance = 0;
    stbtt_GetCodepointHMetrics(&self->font, (int)character, &advance, NULL);
    return self->scale * (float)advance;
}

static float width_of(const typesetter *self, const uint8_t *text)
{
    float width = 0;
    for (ucs4_t character = 0; (text = u8_next(&character, text)) != NULL;) {
        width += advance_of(self, character);
    }
    return width;
}

static void draw_glyph(const typesetter *self, ucs4_t character, float offset)
{
    rectangle box = {0};
    uint8_t *const coverage =
        stbtt_GetCodepointBitmapSubpixel(&self->font, self->scale, self->scale, offset - floorf(offset), 0,
                                         (int)character, &box.width, &box.height, &box.left, &box.top);
    for (int row = 0; coverage != NULL && row < box.height; row++) {
        for (int column = 0; column < box.width; column++) {
            const int along = (int)offset + box.left + column;
            const int below = box.top + row;
            const int x = self->x + (self->style.reads_upwards ? below : along);
            const int y = self->y + (self->style.reads_upwards ? -along : below);
            canvas_blend(self->target, x, y, self->style.pen, coverage[row * box.width + column] / 255.0);
        }
    }
    stbtt_FreeBitmap(coverage, NULL);
}

void label_draw(canvas *target, position anchor, label_style style, const char *utf8)
{
    typesetter self = {.target = target, .style = style};
    stbtt_InitFont(&self.font, PLOT_FONT, 0);
    self.scale = stbtt_ScaleForPixelHeight(&self.font, style.size);

    const uint8_t *text = (const uint8_t *)utf8;
    const double before = style.align * width_of(&self, text);
    const double drop = HALF_DIGIT_HEIGHT * style.size;
    self.x = (int)lround(anchor.x + (style.reads_upwards ? drop : -before));
    self.y = (int)lround(anchor.y + (style.reads_upwards ? before : drop));
    float offset = 0;
    for (ucs4_t character = 0; (text = u8_next(&character, text)) != NULL;) {
        draw_glyph(&self, character, offset);
        offset += advance_of(&self, character);
    }
}
