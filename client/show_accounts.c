/* What users have: uploads, tokens, and their use of the server. */
#include "client/print.h"
#include "client/show.h"
#include "client/units.h"

void show_uploads(const json_t *list)
{
    const json_t *const uploads = json_object_get(list, "uploads");
    printf("%8s  %10s  %-20s  %s\n", "ID", "SIZE", "LAST USED", "USER");
    for (size_t i = 0; i < json_array_size(uploads); i++) {
        const json_t *const upload = json_array_get(uploads, i);
        printf("%8lld  %10s  %.19sZ  ", json_integer_at(upload, "id"),
               format_bytes(json_number_at(upload, "bytes")).text, text_at(upload, "used_at"));
        print_text(text_at(upload, "user"));
        putchar('\n');
    }
}

static void print_time_or_never(const json_t *token, const char *key)
{
    if (*text_at(token, key) != '\0') {
        printf("%.19sZ  ", text_at(token, key));
    } else {
        printf("%-20s  ", "never");
    }
}

void show_tokens(const json_t *list)
{
    const json_t *const tokens = json_object_get(list, "tokens");
    printf("%8s  %-20s  %-10s  %-20s  %-20s  %s\n", "ID", "CREATED", "USER", "LAST USED", "EXPIRES", "LABEL");
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *const token = json_array_get(tokens, i);
        printf("%8lld  %.19sZ  %-10s  ", json_integer_at(token, "id"), text_at(token, "created_at"),
               text_at(token, "user"));
        print_time_or_never(token, "used_at");
        print_time_or_never(token, "expires_at");
        print_text(text_at(token, "label"));
        putchar('\n');
    }
}

void show_usage(const json_t *usage)
{
    const json_t *const users = json_object_get(usage, "users");
    printf("%-16s  %10s  %14s  %10s\n", "USER", "JOBS", "DEVICE TIME", "DISK NOW");
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *const user = json_array_get(users, i);
        printf("%-16s  %10lld  %14s  %10s\n", text_at(user, "user"), json_integer_at(user, "jobs"),
               format_duration(json_number_at(user, "device_seconds")).text,
               format_bytes(json_number_at(user, "disk_bytes")).text);
    }
}

void show_caller(const json_t *caller)
{
    printf("%s%s\n", text_at(caller, "user"), json_true_at(caller, "admin") ? ", an administrator" : "");
    printf("jobs ended   %lld\n", json_integer_at(caller, "jobs"));
    printf("device time  %s\n", format_duration(json_number_at(caller, "device_seconds")).text);
    printf("disk now     %s\n", format_bytes(json_number_at(caller, "disk_bytes")).text);
}
