/* A job's spec, from the words of a command. */
#pragma once

#include "client/server.h"

/* Reads `KIND` or `FILE`, and then `key=value` words, up to NULL. Files are not yet uploaded. */
json_t *spec_from_words(char *const *words);

/* The same from the spec that a job was submitted with, and the `key=value` words that change it. */
json_t *spec_from_job(const json_t *job, char *const *words);

/* Has the job write this file as well as those it would. A sweep always writes its own, and no others. */
void spec_add_output_file(json_t *spec, const char *name);

/* Uploads each file that the spec names, and puts its id in its place. Returns the ids. */
json_t *spec_upload_files(json_t *spec, server *daemon);

/* For when no job has come of them. */
void spec_discard_uploads(const json_t *ids, server *daemon);
