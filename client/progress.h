/* An unfinished job on standard error: the reason for an unusual wait and, on a terminal, a progress bar. */
#pragma once

#include "client/base.h"

/* Start with {0}. */
typedef struct {
    bool bar_is_shown;
    double first_seen; /* when, and how far along, the job was first seen running */
    double first_progress;
    json_t *waiting; /* the reason for waiting that was last printed, or NULL */
    double explained_at;
} progress_display;

void progress_update(progress_display *self, const json_t *job);

/* Clears the bar, to make way for a message. */
void progress_erase(progress_display *self);

void progress_finish(progress_display *self);
