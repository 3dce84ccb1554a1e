/* Turns libyaml's errors into messages that show the line and the character at fault. */
#pragma once

#include "protocol/base/failure.h"

#include <yaml.h>

/* For a parser that has failed on `text`, which ends with '\0'. Returns false. */
bool yaml_explain_error(const yaml_parser_t *parser, const char *text, size_t length, failure *why);
