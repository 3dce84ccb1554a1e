/* Numbers as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    NUMBER_OK,
    NUMBER_MALFORMED,
    NUMBER_FRACTION,
    NUMBER_OVERFLOW
} number_status;

typedef struct {
    bool negative; /* never with a magnitude of 0 */
    uint64_t magnitude;
} whole_number;

/* Reads "1000", "-7", "1.5e3" or "0xbeef" exactly, with no detour through a double. */
number_status number_read_whole(const char *text, whole_number *number);

/* Accepts finite values only. */
bool number_read_real(const char *text, double *number);

typedef struct {
    char text[32];
} real_text;

/* The fewest digits that read back as the same double, in the notation that "%.15g" would choose. */
real_text number_write_real(double number);

/* As "%.*g" would, for 1 to 17 digits, but several times as fast. */
real_text number_write_rounded(double number, int digits);

typedef struct {
    char text[24];
} integer_text;

/* As printf would, but several times as fast. */
integer_text number_write_integer(int64_t number);
