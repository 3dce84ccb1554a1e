/* Turns the store's rows into replies. */
#pragma once

#include "server/http/request.h"

/* The first row from a store callback; else NULL, and the request is refused as for no such `noun`. */
json_t *row_or_refuse(request *self, const char *noun, json_t *rows, const failure *why);

/* The same for a job, which must also be one that the caller may access. */
json_t *job_row_or_refuse(request *self, json_t *rows, const failure *why);

/* Refuses the request unless the caller may access its job, which belongs to `owner`. */
bool may_access_job(request *self, const char *owner);

/* The text of {key: rows}, with the times in each row formatted. The caller frees it. */
char *rows_to_list(const char *key, json_t *rows);
