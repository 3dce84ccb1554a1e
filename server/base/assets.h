/* The files that are compiled into the daemon, named without their folders. */
#pragma once

#include "protocol/base/asset.h"

extern const asset DASHBOARD_ASSETS[];
extern const asset OPENAPI_ASSETS[]; /* just the one */
