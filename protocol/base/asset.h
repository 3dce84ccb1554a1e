/* A file that is compiled into a program. asset.cmake writes tables of them. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; /* NULL ends a table */
    const unsigned char *bytes;
    size_t length;
} asset;
