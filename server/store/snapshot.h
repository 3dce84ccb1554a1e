/*
 * Turns a copy of the database into a whole state directory. Output files and uploads never change once their
 * rows are committed, so hard links to them serve as copies, and take no room.
 */
#pragma once

#include "server/store/folders.h"

#include <stdatomic.h>

/* `folder` holds the copy as jobs.db. It may take minutes, and gives up once `stopping` is set. */
bool snapshot_complete(const folders *state, const char *folder, const atomic_bool *stopping, failure *why);
