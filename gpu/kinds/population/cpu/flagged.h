#pragma once

#include <stdint.h>

/*
 * Lists the places of the flags that are 1, in ascending order, and returns their number. Each flag is 0 or
 * 1, `count` is a multiple of 8, and `places` has room for that many.
 */
int list_flagged(const uint8_t *flags, int count, uint16_t *places);
