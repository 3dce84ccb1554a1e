#include "client/admin_commands.h"

#include "client/output.h"
#include "client/show.h"
#include "client/value.h"

#include <stdlib.h>
#include <string.h>

exit_status usage(const command_line *args)
{
    char *const query = query_of_words(args);
    const reply answer = server_request(args->daemon, HTTP_GET, "/v1/usage%s", query);
    free(query);
    return print_reply(args, answer, show_usage);
}

exit_status whoami(const command_line *args)
{
    json_t *const caller = get_document(args, "/v1/whoami");
    json_t *const used = get_document(args, "/v1/usage");
    const json_t *const users = json_object_get(used, "users");
    for (size_t i = 0; i < json_array_size(users); i++) {
        if (strcmp(text_at(json_array_get(users, i), "user"), text_at(caller, "user")) == 0) {
            json_object_update(caller, json_array_get(users, i));
        }
    }
    if (args->json) {
        char *const text = json_write(caller);
        puts(text);
        free(text);
    } else {
        show_caller(caller);
    }
    output_flush();
    json_decref(used);
    json_decref(caller);
    return EXIT_DONE;
}

static void show_secret(const json_t *token)
{
    puts(text_at(token, "token"));
}

static void set_if_given(json_t *body, const char *key, const char *value)
{
    if (value != NULL) {
        json_object_set_new(body, key, value_of_text(value));
    }
}

exit_status create_token(const command_line *args)
{
    json_t *const body = json_object();
    set_if_given(body, "user", args->user);
    set_if_given(body, "label", args->label);
    set_if_given(body, "days", args->days);
    char *const text = json_dumps(body, JSON_COMPACT);
    const reply answer =
        server_request(args->daemon, (request){.method = "POST", .body = text}, "/v1/tokens");
    free(text);
    json_decref(body);
    return print_reply(args, answer, show_secret);
}

exit_status list_tokens(const command_line *args)
{
    return print_reply(args, server_request(args->daemon, HTTP_GET, "/v1/tokens"), show_tokens);
}

static void show_daemon_state(const json_t *document)
{
    printf("gpusimd: %s\n", text_at(document, "state"));
}

exit_status pause_daemon(const command_line *args)
{
    return print_reply(args, server_request(args->daemon, HTTP_POST, "/v1/pause"), show_daemon_state);
}

exit_status resume_daemon(const command_line *args)
{
    return print_reply(args, server_request(args->daemon, HTTP_POST, "/v1/resume"), show_daemon_state);
}

static void show_path(const json_t *backup)
{
    print_plain(stdout, text_at(backup, "path"));
    putchar('\n');
}

exit_status create_backup(const command_line *args)
{
    return print_reply(args, server_request(args->daemon, HTTP_POST, "/v1/backup"), show_path);
}

exit_status delete_backup(const command_line *args)
{
    reply answer =
        server_require_success(args->daemon, server_request(args->daemon, HTTP_DELETE, "/v1/backup"));
    reply_free(&answer);
    return EXIT_DONE;
}
