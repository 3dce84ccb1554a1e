/* The jobs that a command's words name: ids, ranges of ids, and the filters of `list`. */
#pragma once

#include "client/command_line.h"

/* Whether the words are all plain ids, which need no look at the list. */
bool selection_is_plain(const command_line *args);

/*
 * Returns {id, parent, finished_at} for the jobs, newest first, that pass all the filters and are in any of
 * the ranges. They are the caller's own unless user= names another, even for an administrator.
 */
json_t *selection_find(const command_line *args);
