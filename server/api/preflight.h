/* Checks the settings against this machine, before the daemon acts on any of them. */
#pragma once

#include "server/base/settings.h"

/* Fails with FAIL_INVALID if one names a group, a folder or a program that cannot be used. */
bool preflight_validate(const settings *config, failure *why);
