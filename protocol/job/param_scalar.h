/* Reads the values that hold no others. Each function checks a value against its row; `key` is for messages.
 */
#pragma once

#include "protocol/job/param.h"

bool param_read_integer(const param *row, const char *key, const json_t *value, int64_t *integer,
                        failure *why);
/* A whole number or, if the row takes one, a formula, whose value is rounded. */
bool param_read_rounded(const param *row, const char *key, const json_t *value, formula_constants constants,
                        int64_t *integer, failure *why);
bool param_read_seed(const char *key, const json_t *value, uint64_t *seed, failure *why);
bool param_read_real(const param *row, const char *key, const json_t *value, formula_constants constants,
                     double *real, failure *why);
bool param_read_flag(const char *key, const json_t *value, bool *flag, failure *why);
bool param_read_choice(const param *row, const char *key, const json_t *value, int *choice, failure *why);
bool param_read_text(const param *row, const char *key, const json_t *value, const char **text, failure *why);
bool param_read_point(const param *row, const char *key, const json_t *value, point_field *point,
                      failure *why);
bool param_read_file(const param *row, const char *key, json_t *value, file_field *file, failure *why);

/* For a value that could not be read as a file: if it looks like a file's name, `why` says that instead. */
void param_explain_file_name(const char *key, const json_t *value, failure *why);

/* The index of the choice that a value names, or -1. */
int param_find_choice(const param *row, const json_t *value);

/* Whether a value is meant as a reference to a file, well-formed or not. */
bool param_looks_like_reference(const json_t *value);
