/* Quantities as people read them, returned by value for use among the arguments of a printf. */
#pragma once

typedef struct {
    char text[40];
} quantity;

quantity as_number(double number); /* exact, in the fewest digits */
quantity as_bytes(double bytes);
quantity as_duration(double seconds);
