/* Fetches a job's output files. */
#pragma once

#include "client/server.h"

/* Creates the folder, and those above it, or ends the program. */
void files_create_folder(const char *folder);

void files_print(server *daemon, const json_t *job, const char *name);

/* A file of the same name is replaced only by a whole one. */
void files_save(server *daemon, const json_t *job, const char *name, const char *folder);
void files_save_all(server *daemon, const json_t *job, const char *folder);
