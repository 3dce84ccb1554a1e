#pragma once

#include <stdint.h>

typedef enum {
    RANGE_WHOLE, /* no range, or one that RFC 9110 lets a server ignore: malformed, or several */
    RANGE_PART,
    RANGE_UNSATISFIABLE
} range_type;

typedef struct {
    range_type type;
    uint64_t first;
    uint64_t length;
} byte_range;

/* What a `Range` header, which may be NULL, asks of a file of `size` bytes. */
byte_range range_read(const char *header, uint64_t size);
