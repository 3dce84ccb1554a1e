/* A deme's name must be an identifier of the Python language, in any script. */
#pragma once

#include <stdbool.h>

/* The text must be valid UTF-8, as jansson's strings are. */
bool demes_is_identifier(const char *utf8);
