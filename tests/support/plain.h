/*
 * The definitions of docs/pi.md and docs/life.md, written as plainly as possible and apart from the
 * product's code. Tests compare the fast paths with these, and the benchmark times them as baselines.
 */
#pragma once

#include "protocol/kinds/pi/choices.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __CUDACC__
#define PLAIN static __host__ __device__ __forceinline__
#else
#define PLAIN static inline __attribute__((always_inline, unused))
#endif

PLAIN void plain_philox(uint64_t counter, uint64_t seed, uint32_t words[4])
{
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    words[0] = (uint32_t)counter;
    words[1] = (uint32_t)(counter >> 32);
    words[2] = 0;
    words[3] = 0;
    for (int round = 0; round < 10; round++) {
        const uint64_t first = UINT64_C(0xD2511F53) * words[0];
        const uint64_t second = UINT64_C(0xCD9E8D57) * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
}

typedef struct {
    uint32_t c;
    uint32_t j;
    uint32_t z;
    uint32_t w;
} plain_lane;

PLAIN uint32_t plain_word(pi_generator generator, plain_lane *lane)
{
    lane->c = 69069 * lane->c + 1234567;
    lane->j ^= lane->j << 17;
    lane->j ^= lane->j >> 13;
    lane->j ^= lane->j << 5;
    lane->z = 36969 * (lane->z & 65535) + (lane->z >> 16);
    lane->w = 18000 * (lane->w & 65535) + (lane->w >> 16);
    const uint32_t mwc = (lane->z << 16) + (lane->w & 65535);
    if (generator == PI_CONG) {
        return lane->c;
    }
    if (generator == PI_SHR3) {
        return lane->j;
    }
    return generator == PI_MWC ? mwc : (mwc ^ lane->c) + lane->j;
}

PLAIN bool plain_is_inside(pi_precision precision, uint32_t a, uint32_t b)
{
    if (precision == PI_INT32) {
        return (a >> 17) * (a >> 17) + (b >> 17) * (b >> 17) < UINT32_C(1) << 30;
    }
    if (precision == PI_INT64) {
        return (uint64_t)(a >> 1) * (a >> 1) + (uint64_t)(b >> 1) * (b >> 1) < UINT64_C(1) << 62;
    }
    if (precision == PI_FP32) {
        const float x = (float)a * 0x1p-32F;
        const float y = (float)b * 0x1p-32F;
        return x * x + y * y < 1;
    }
    const double x = a * 0x1p-32;
    const double y = b * 0x1p-32;
    return x * x + y * y < 1;
}

PLAIN uint64_t plain_lane_inside(pi_generator generator, pi_precision precision, uint32_t seed_w,
                                 uint32_t seed_z, uint64_t points)
{
    plain_lane lane = {seed_z, seed_w, seed_z, seed_w};
    uint64_t inside = 0;
    for (uint64_t point = 0; point < points; point++) {
        const uint32_t a = plain_word(generator, &lane);
        const uint32_t b = plain_word(generator, &lane);
        inside += plain_is_inside(precision, a, b);
    }
    return inside;
}

PLAIN bool plain_soup_cell(uint64_t index, uint64_t seed, double density)
{
    uint32_t words[4];
    plain_philox(index / 4, seed, words);
    return words[index % 4] < density * 0x1p32;
}

PLAIN uint64_t plain_mix(uint64_t index)
{
    uint64_t z = (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

typedef struct {
    int width;
    int height;
    bool torus;
    unsigned born; /* bit n: with n live neighbours */
    unsigned survives;
} plain_world;

/* The row or column that `index`, at most one step outside, stands for; -1 past a dead edge. */
PLAIN int plain_neighbour(int index, int length, bool torus)
{
    if (index < 0) {
        return torus ? length - 1 : -1;
    }
    if (index == length) {
        return torus ? 0 : -1;
    }
    return index;
}

PLAIN int plain_next_cell(const plain_world *world, const int *cells, int x, int y)
{
    int neighbours = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            const int column = plain_neighbour(x + dx, world->width, world->torus);
            const int row = plain_neighbour(y + dy, world->height, world->torus);
            if ((dx != 0 || dy != 0) && column >= 0 && row >= 0) {
                neighbours += cells[(int64_t)row * world->width + column];
            }
        }
    }
    const unsigned outcomes = cells[(int64_t)y * world->width + x] ? world->survives : world->born;
    return (int)(outcomes >> neighbours & 1);
}

enum {
    PLAIN_BLOCKS = 512
};

/* Any family of rules, with a byte a cell. */
typedef struct {
    int width;
    int height;
    bool torus;
    int states;
    const uint8_t *outcomes; /* by 3x3 block, in rows from the lowest bit; NULL in Larger than Life */
    int range;
    bool is_diamond;
    bool counts_self;
    int limits[2][2]; /* the least and most for birth, then for survival */
} plain_automaton;

PLAIN bool plain_is_alive(const plain_automaton *world, const uint8_t *cells, int x, int y)
{
    if (x < 0 || x >= world->width || y < 0 || y >= world->height) {
        if (!world->torus) {
            return false;
        }
        x = (x % world->width + world->width) % world->width;
        y = (y % world->height + world->height) % world->height;
    }
    return cells[(int64_t)y * world->width + x] == 1;
}

PLAIN bool plain_lives(const plain_automaton *world, const uint8_t *cells, int x, int y)
{
    if (world->outcomes != NULL) {
        int block = 0;
        for (int k = 0; k < 9; k++) {
            block |= plain_is_alive(world, cells, x + k % 3 - 1, y + k / 3 - 1) << k;
        }
        return world->outcomes[block];
    }
    const bool is_alive = plain_is_alive(world, cells, x, y);
    int count = world->counts_self ? 0 : -is_alive;
    for (int dy = -world->range; dy <= world->range; dy++) {
        const int reach = world->range - (world->is_diamond ? abs(dy) : 0);
        for (int dx = -reach; dx <= reach; dx++) {
            count += plain_is_alive(world, cells, x + dx, y + dy);
        }
    }
    return count >= world->limits[is_alive][0] && count <= world->limits[is_alive][1];
}

PLAIN uint8_t plain_next_state(const plain_automaton *world, const uint8_t *cells, int x, int y)
{
    const int state = cells[(int64_t)y * world->width + x];
    if (state <= 1 && plain_lives(world, cells, x, y)) {
        return 1;
    }
    return (uint8_t)(state == 0 || state + 1 == world->states ? 0 : state + 1);
}
