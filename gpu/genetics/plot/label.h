/* Text on a canvas, in a font that is compiled in. */
#pragma once

#include "gpu/genetics/plot/canvas.h"

#include <stdbool.h>

typedef struct {
    float size;   /* the height of a line, in pixels */
    double align; /* the share of the text that comes before its anchor: 0.5 centres it */
    bool reads_upwards;
    ink pen;
} label_style;

/* The anchor is halfway up the digits. */
void label_draw(canvas *target, position anchor, label_style style, const char *utf8);
