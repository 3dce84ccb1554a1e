#pragma once

#include "server/intake/submission.h"

/* Gives the jobs of a stored one to the queue, and calls its on_finished. */
void submission_enqueue(submission *self);
