#include "protocol/kinds/life/hensel.h"

#include "protocol/base/portable.h"

enum {
    NEIGHBOURS = 8,
    HALF = NEIGHBOURS / 2,
    MAX_LETTERS = 13
};

static const char *const LETTERS[HALF + 1] = {"", "ce", "aceikn", "aceijknqry", "aceijknqrtwyz"};

/* One set for each letter. With more than four alive, the letter is that of the dead ones. */
// clang-format off
static const uint8_t REPRESENTATIVES[HALF + 1][MAX_LETTERS] = {
    [1] = {
        LIFE_NE, /* c */
        LIFE_N, /* e */
    },
    [2] = {
        LIFE_N | LIFE_NE, /* a */
        LIFE_NE | LIFE_SE, /* c */
        LIFE_N | LIFE_E, /* e */
        LIFE_N | LIFE_S, /* i */
        LIFE_N | LIFE_SE, /* k */
        LIFE_NE | LIFE_SW, /* n */
    },
    [3] = {
        LIFE_N | LIFE_NE | LIFE_E, /* a */
        LIFE_NE | LIFE_SE | LIFE_SW, /* c */
        LIFE_N | LIFE_E | LIFE_S, /* e */
        LIFE_N | LIFE_NE | LIFE_NW, /* i */
        LIFE_N | LIFE_NE | LIFE_W, /* j */
        LIFE_N | LIFE_E | LIFE_SW, /* k */
        LIFE_N | LIFE_NE | LIFE_SE, /* n */
        LIFE_N | LIFE_NE | LIFE_SW, /* q */
        LIFE_N | LIFE_NE | LIFE_S, /* r */
        LIFE_N | LIFE_SE | LIFE_SW, /* y */
    },
    [4] = {
        LIFE_N | LIFE_NE | LIFE_E | LIFE_SE, /* a */
        LIFE_NE | LIFE_SE | LIFE_SW | LIFE_NW, /* c */
        LIFE_N | LIFE_E | LIFE_S | LIFE_W, /* e */
        LIFE_N | LIFE_NE | LIFE_SE | LIFE_S, /* i */
        LIFE_N | LIFE_NE | LIFE_S | LIFE_W, /* j */
        LIFE_N | LIFE_NE | LIFE_SE | LIFE_W, /* k */
        LIFE_N | LIFE_NE | LIFE_SE | LIFE_NW, /* n */
        LIFE_N | LIFE_NE | LIFE_E | LIFE_SW, /* q */
        LIFE_N | LIFE_NE | LIFE_E | LIFE_S, /* r */
        LIFE_N | LIFE_NE | LIFE_S | LIFE_NW, /* t */
        LIFE_N | LIFE_NE | LIFE_SW | LIFE_W, /* w */
        LIFE_N | LIFE_NE | LIFE_SE | LIFE_SW, /* y */
        LIFE_N | LIFE_NE | LIFE_S | LIFE_SW, /* z */
    },
};
// clang-format on

const char *hensel_letters(int count)
{
    return LETTERS[count > HALF ? NEIGHBOURS - count : count];
}

unsigned hensel_all(int count)
{
    return (unsigned)low_bits(greater((int64_t)strlen(hensel_letters(count)), 1));
}

static unsigned rotated(unsigned set)
{
    return (set << 2 | set >> (NEIGHBOURS - 2)) & 0xFF;
}

static unsigned mirrored(unsigned set)
{
    unsigned image = 0;
    for (int place = 0; place < NEIGHBOURS; place++) {
        image |= (set >> place & 1) << (NEIGHBOURS - place) % NEIGHBOURS;
    }
    return image;
}

static bool are_congruent(unsigned set, unsigned other)
{
    const unsigned image = mirrored(other);
    for (int turns = 0; turns < 4; turns++, set = rotated(set)) {
        if (set == other || set == image) {
            return true;
        }
    }
    return false;
}

int hensel_arrangement(unsigned neighbours)
{
    const unsigned fewer = count_bits(neighbours) > HALF ? neighbours ^ 0xFF : neighbours;
    int arrangement = 0;
    while (!are_congruent(fewer, REPRESENTATIVES[count_bits(fewer)][arrangement])) {
        arrangement++;
    }
    return arrangement;
}
