/* The kinds of job, and their parameters. */
#include "client/print.h"
#include "client/show.h"

#include <stdlib.h>
#include <string.h>

void show_kinds(const json_t *kinds)
{
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const json_t *const kind = json_array_get(kinds, i);
        printf("%-12s%s\n", text_at(kind, "kind"), text_at(kind, "description"));
    }
    puts("\nFor a kind's parameters, files and an example: gpusimctl kinds KIND");
}

static void print_parameter(const char *key, int width, const json_t *schema)
{
    printf("  %-*s  %s", width, key, text_at(schema, "description"));
    if (json_object_get(schema, "enum") != NULL) {
        fputs("; one of ", stdout);
        print_value(json_object_get(schema, "enum"));
    }
    if (json_object_get(schema, "default") != NULL) {
        fputs("; default ", stdout);
        print_value(json_object_get(schema, "default"));
    }
    putchar('\n');
}

/* As words that a shell passes on unchanged. */
static void print_example(json_t *example)
{
    const char *key = NULL;
    json_t *value = NULL;
    printf("example\n  gpusimctl run %s", text_at(example, "kind"));
    json_object_foreach (example, key, value) {
        const bool is_bare = json_is_string(value) && strchr(json_string_value(value), '\n') == NULL;
        char *const text = is_bare
                               ? must_copy(json_string_value(value))
                               : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        const char *const quote = strpbrk(text, " !\"$&()*;<>?[\\]^`{|}~") != NULL ? "'" : "";
        if (strcmp(key, "kind") != 0) {
            printf(" %s=%s%s%s", key, quote, text, quote);
        }
        free(text);
    }
    putchar('\n');
}

void show_kind(const json_t *kind)
{
    json_t *const properties = json_object_get(json_object_get(kind, "schema"), "properties");
    const int width = widest_key(properties);
    const char *key = NULL;
    json_t *schema = NULL;
    printf("%s: %s\nparameters\n", text_at(kind, "kind"), text_at(kind, "description"));
    json_object_foreach (properties, key, schema) {
        if (strcmp(key, "kind") != 0) {
            print_parameter(key, width, schema);
        }
    }
    const json_t *const files = json_object_get(kind, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const file = json_array_get(files, i);
        printf("%s  %-16s  %s\n", i == 0 ? "files\n" : "", text_at(file, "name"),
               text_at(file, "description"));
    }
    print_example(json_object_get(kind, "example"));
}
