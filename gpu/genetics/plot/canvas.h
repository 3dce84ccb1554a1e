/* A picture with a palette, drawn on the host. Its origin is at the top left. */
#pragma once

#include "protocol/formats/picture.h"

/* Each has shades from white to its full colour, so that edges are smooth. */
typedef enum {
    INK_BLACK,
    INK_BLUE,
    INK_RED,
    INKS
} ink;

/* The palette's parts. */
enum {
    INK_SHADES = 16,
    COLOUR_WHITE = 0,
    COLOUR_PALE_GREY = 2,
    COLOUR_GREY = 5,
    COLOUR_BLACK = INK_SHADES - 1,
    FIRST_SEQUENTIAL = INKS * INK_SHADES,
    SEQUENTIAL_COLOURS = 113,
    FIRST_DIVERGING = FIRST_SEQUENTIAL + SEQUENTIAL_COLOURS,
    DIVERGING_COLOURS = 256 - FIRST_DIVERGING
};

typedef struct {
    uint8_t *pixels; /* zeroed at first, which is white */
    picture_size size;
} canvas;

typedef struct {
    double x, y;
} position;

typedef struct {
    int left, top, width, height;
} rectangle;

void canvas_fill_palette(picture_palette *palette);

/* Dark violet to yellow, for a share from 0 to 1. Others are clamped. */
uint8_t canvas_sequential(double share);

/* The same from blue through white to red. */
uint8_t canvas_diverging(double share);

/* All drawing is clipped to the canvas. */
void canvas_fill(canvas *self, rectangle area, uint8_t colour);

/* Draws just outside the area. */
void canvas_frame(canvas *self, rectangle area);

/* `coverage` is the share of the pixel, from 0 to 1. */
void canvas_blend(canvas *self, int x, int y, ink pen, double coverage);

/* A line with round ends, which is a dot where they coincide. */
void canvas_line(canvas *self, position from, position to, double thickness, ink pen);
