#pragma once

#include "server/intake/context.h"
#include "server/users/users.h"

/* At start-up: gives the queue every stored job that has not ended, and the counts of those that have. */
bool recover_jobs(const intake_context *intake, users *all, failure *why);
