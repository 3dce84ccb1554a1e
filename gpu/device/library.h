/* NVIDIA's libraries that a machine may lack, and which are therefore opened while the program runs. */
#pragma once

#include "protocol/base/failure.h"

#include <stddef.h>

typedef struct {
    const char *name;
    void **function; /* where its address goes */
} library_function;

/* Finds all the functions, or fails with FAIL_UNAVAILABLE. The library then stays open for good. */
bool library_load(const char *file, const library_function *functions, size_t count, failure *why);
