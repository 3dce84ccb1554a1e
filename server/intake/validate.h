#pragma once

#include "server/intake/submission.h"

/* Validates it, and passes it on to submission_commit unless it is a dry run. It may finish before this
 * returns. */
void submission_validate(submission *self);
