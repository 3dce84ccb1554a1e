#pragma once

#include "server/intake/submission.h"

/* Stores a valid one, and passes it on to submission_enqueue. A failure leaves nothing of it in the store. */
void submission_commit(submission *self);
