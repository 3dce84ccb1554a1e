/* The few file operations that durability rests on. */
#pragma once

#include "protocol/base/failure.h"

/* Creates a folder and those above it, each made durable in its parent. */
bool folder_create(const char *path, failure *why);

/* Makes the names in a folder durable. */
bool folder_sync(const char *path, failure *why);

/* Creates or replaces a small file, without syncing it. */
bool file_write(const char *path, const char *text, failure *why);

/* Removes a file, or a folder and all in it, as far as it can. */
void folder_remove(const char *path);
