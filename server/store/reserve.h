/* A preallocated file, which is deleted to make room when the store must write and the disk is full. */
#pragma once

#include "protocol/base/failure.h"

typedef struct {
    char *path;
    bool is_held;
} reserve;

/* Allocates the file, unless it is already held. */
bool reserve_acquire(reserve *self, failure *why);

void reserve_release(reserve *self);
