/*
 * Hensel's letters, which name the arrangements of a cell's eight neighbours up to rotation and reflection.
 */
#pragma once

/* A set of neighbours is a sum of these. They run clockwise, so that a quarter turn is a rotation by two. */
enum {
    LIFE_N = 1,
    LIFE_NE = 2,
    LIFE_E = 4,
    LIFE_SE = 8,
    LIFE_S = 16,
    LIFE_SW = 32,
    LIFE_W = 64,
    LIFE_NW = 128
};

/* In alphabetical order, which numbers the arrangements. Counts 0 and 8 have one, with no letter. */
const char *hensel_letters(int count);

/* A bit for each arrangement that this count has. */
unsigned hensel_all(int count);

/* The number of a set's arrangement, among those of its count. */
int hensel_arrangement(unsigned neighbours);
