/* Saves the daemon's files, and prints them. */
#pragma once

#include "client/server.h"

/* Creates the folder, and those above it, or ends the program. */
void files_create_folder(const char *folder);

void files_print(server *daemon, const json_t *job, const char *name);

typedef enum {
    SAVE_ALOUD, /* with a line on standard error for each file */
    SAVE_QUIETLY
} save_manner;

/* A file of the same name is replaced only by a whole one. */
void files_save(server *daemon, const json_t *job, const char *name, const char *folder, save_manner manner);
void files_save_all(server *daemon, const json_t *job, const char *folder, save_manner manner);
void files_save_from(server *daemon, const char *route, const char *name, const char *folder);
void files_save_text(const char *text, const char *name, const char *folder);
