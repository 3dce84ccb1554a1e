/* Reads the trees of a NEXUS file (Maddison, Swofford and Maddison, 1997). */
#pragma once

#include "protocol/kinds/tree/scanner.h"
#include "protocol/kinds/tree/tips.h"

/* Whether "#NEXUS" comes next. Consumes nothing. */
bool nexus_begins(scanner *text);

bool nexus_read_file(scanner *text, tip_register *tips);
