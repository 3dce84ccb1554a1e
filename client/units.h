/* Quantities as people read them, returned by value for use among the arguments of a printf. */
#pragma once

typedef struct {
    char text[40];
} quantity;

quantity format_bytes(double bytes);
quantity format_duration(double seconds);
