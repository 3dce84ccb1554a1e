/* What a value means as people write it: JSON, text, a file, or the values of a sweep. */
#pragma once

#include "client/base.h"

/* For jansson's readers. */
#define VALUE_PARSING (JSON_REJECT_DUPLICATES | JSON_DECODE_ANY)

json_t *value_of_text(const char *text);

/* From what follows an '@': job:ID/NAME, or a path, relative to `folder`, which is empty or ends with '/'. */
json_t *value_of_file(const char *folder, const char *reference);

/* From what follows the '=' of key=value. */
json_t *value_of_word(const char *word);

/* The same, but it also reads a list whose items have lost their quotes. */
json_t *value_of_list_word(const char *word);

/* The same, and also FROM..TO and FROM..TO..STEP. */
json_t *value_of_swept_word(const char *word);

/* The path, if this stands for a file that is still to be uploaded; else NULL. */
const char *value_local_path(const json_t *value);
