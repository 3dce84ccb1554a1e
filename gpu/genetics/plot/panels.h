/* The plots of a spectrum of one deme, which are curves, and of two, which are heat maps. */
#pragma once

#include "gpu/genetics/plot/canvas.h"

#include <stdbool.h>

enum {
    PANEL_WIDTH = 480,
    PANEL_HEIGHT = 412
};

typedef enum {
    PANEL_DATA,
    PANEL_MODEL,
    PANEL_RESIDUALS
} panel_type;

typedef struct {
    const char *names[2]; /* the second is NULL for one deme */
    int64_t sides[2];     /* and is then 1 */
    bool is_folded;
    double *model; /* NaN where masked */
    double *data;  /* likewise, and in the same cells; or NULL */
} marginal_spectrum;

/* Draws one panel, at a place in a grid of them. */
void panel_draw(canvas *target, int column, int row, const marginal_spectrum *spectrum, panel_type type);
