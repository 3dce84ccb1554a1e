/* The files that are compiled into the daemon. server/base/assets.cmake writes the table. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; /* without its folder; NULL ends the table */
    const unsigned char *bytes;
    size_t length;
} asset;

extern const asset DASHBOARD_ASSETS[];
extern const asset OPENAPI_ASSETS[]; /* just the one */
