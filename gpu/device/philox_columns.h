/* Many Philox blocks at a time, on the CPU. */
#pragma once

#include "gpu/device/philox.h"

enum {
    PHILOX_COLUMN_BLOCKS = 256
};

/* Replaces the first `count` counters, each of which has a word in each of four columns, by their blocks. */
void philox_of_columns(uint32_t (*columns)[PHILOX_COLUMN_BLOCKS], int count, const philox_keys *keys,
                       int rounds);
