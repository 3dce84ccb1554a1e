/* The few file operations that durability rests on. */
#pragma once

#include "protocol/base/failure.h"

#include <stdint.h>

enum {
    WRITEBACK_BYTES = 2 << 20
};

/* Creates a folder and those above it, each made durable in its parent. */
bool folder_create(const char *path, failure *why);

/* Makes the names in a folder durable. */
bool folder_sync(const char *path, failure *why);

/*
 * For a file that has just grown, and will be synced: sends each block of WRITEBACK_BYTES that is now whole
 * to the disk, without waiting. The disk then works while the rest is written. The sync reports any error.
 */
void file_start_writeback(int descriptor, int64_t old_length, int64_t new_length);

/* Creates or replaces a small file, without syncing it. */
bool file_write(const char *path, const char *text, failure *why);

/* Removes a file, or a folder and all in it, as far as it can. */
void folder_remove(const char *path);
