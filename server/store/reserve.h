/* A file that holds some of the disk, to be given up when the store must write and the disk is full. */
#pragma once

#include "protocol/base/failure.h"

typedef struct {
    char *path;
    bool is_held;
} reserve;

/* Takes it again unless it is held. */
bool reserve_take(reserve *self, failure *why);

void reserve_give_up(reserve *self);
