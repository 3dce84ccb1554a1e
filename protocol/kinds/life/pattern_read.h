/* A pattern file is read as a stream: once to learn its shape, and again, when the grid exists, to paint its
 * cells. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/life/pattern.h"

/* `painter` may be NULL. */
bool life_pattern_read(const source_location *location, life_state_meaning meaning,
                       const life_painter *painter, life_pattern *pattern, failure *why);
