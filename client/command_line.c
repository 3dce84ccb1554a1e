#include "client/command_line.h"

#include "client/output.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

json_int_t id_of(const char *word, const char *thing)
{
    const size_t digits = strspn(word, "0123456789");
    if (digits == 0 || digits > MAX_ID_DIGITS || word[digits] != '\0') {
        quit(EXIT_REFUSED, "\"%s\" is not the number of %s", word, thing);
    }
    return strtoll(word, NULL, 10);
}

char *query_add(const command_line *args, char *query, const char *key_and_value)
{
    const size_t key_length = strspn(key_and_value, "abcdefghijklmnopqrstuvwxyz_");
    if (key_and_value[key_length] != '=') {
        quit(EXIT_REFUSED, "\"%s\" is not a filter such as state=running or since=2026-01-31", key_and_value);
    }
    char *const value = server_escape(args->daemon, key_and_value + key_length + 1);
    char *const longer =
        must_format("%s%c%.*s=%s", query, *query == '\0' ? '?' : '&', (int)key_length, key_and_value, value);
    free(value);
    free(query);
    return longer;
}

char *query_of_words(const command_line *args)
{
    char *query = must_copy("");
    for (char *const *word = args->words; *word != NULL; word++) {
        query = query_add(args, query, *word);
    }
    return query;
}

json_t *get_document(const command_line *args, const char *path, ...)
{
    char route[MAX_ROUTE_BYTES];
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(route, sizeof route, path, arguments);
    va_end(arguments);
    reply answer = server_require_success(args->daemon, server_request(args->daemon, HTTP_GET, "%s", route));
    json_t *const document = json_incref(answer.document);
    reply_free(&answer);
    return document;
}

reply get_job(const command_line *args)
{
    const json_int_t id = id_of(*args->words, "a job");
    return server_require_success(args->daemon, server_request(args->daemon, HTTP_GET, "/v1/jobs/%lld", id));
}

exit_status print_reply(const command_line *args, reply answer, void (*show)(const json_t *document))
{
    answer = server_require_success(args->daemon, answer);
    if (args->json) {
        fputs(answer.text, stdout);
    } else {
        show(answer.document);
    }
    output_flush();
    reply_free(&answer);
    return EXIT_DONE;
}
