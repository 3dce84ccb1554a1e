/* JSON values on standard output, abridged for people. */
#pragma once

#include "client/base.h"

/* The text must be valid UTF-8, as jansson's strings are. */
void print_text(const char *text);

void print_value(const json_t *value);

/* The title, and then a line for each member. */
void print_table(const char *title, json_t *object);

int widest_key(json_t *object);
