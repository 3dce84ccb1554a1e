/* A reader for each format of pattern. A new one also needs a rule for recognising it, in pattern_read.c. */
#pragma once

#include "protocol/kinds/life/reader.h"

typedef bool life_format(life_reader *reader);

life_format life_read_rle;
life_format life_read_plain_text;
life_format life_read_competition;
life_format life_read_life105; /* Life 1.05 and 1.06 */
life_format life_read_macrocell;
life_format life_read_npy;
