/* What a command is given, and what several commands do with it. */
#pragma once

#include "client/server.h"

typedef struct {
    server *daemon;
    char *const *words; /* after the command's name, up to NULL */
    bool json;
    const char *folder;  /* -o, or NULL */
    const char *printed; /* --print, or NULL */
    const char *user;    /* these three are the options of token create, or NULL */
    const char *label;
    const char *days;
} command_line;

typedef exit_status command_function(const command_line *args);

/* `thing` is as in "a job". Anything but a number ends the program. */
json_int_t id_of(const char *word, const char *thing);

/* Takes `query`, which begins as "", and returns it with KEY=VALUE added. */
char *query_add(const command_line *args, char *query, const char *key_and_value);

/* Of all the words. The caller frees it. */
char *query_of_words(const command_line *args);

/* Returns the document that the daemon has at a path, or ends the program. */
json_t *get_document(const command_line *args, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* The job that the first word names. */
reply get_job(const command_line *args);

/* With --json its text, else as `show` lays it out. Frees the reply; a refusal ends the program. */
exit_status print_reply(const command_line *args, reply answer, void (*show)(const json_t *document));
