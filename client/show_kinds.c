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
    puts("\nFor a kind's parameters, result, files and an example: gpusimctl kinds KIND");
}

static void print_key(const char *key, int indent, int width, const json_t *schema)
{
    printf("%*s%-*s  %s", indent, "", width, key, text_at(schema, "description"));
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

/* The documented keys within a value: of the object that it is, that it may be, or that its entries are. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the JSON parser allows */
static json_t *inner_properties(const json_t *schema)
{
    if (!json_is_object(schema)) {
        return NULL;
    }
    json_t *found = json_object_get(schema, "properties");
    if (found != NULL) {
        const json_t *const first = json_object_iter_value(json_object_iter(found));
        return json_object_get(first, "description") != NULL ? found : NULL;
    }
    const json_t *const forms = json_object_get(schema, "anyOf");
    for (size_t i = 0; found == NULL && i < json_array_size(forms); i++) {
        found = inner_properties(json_array_get(forms, i));
    }
    if (found == NULL) {
        found = inner_properties(json_object_get(schema, "items"));
    }
    return found != NULL ? found : inner_properties(json_object_get(schema, "additionalProperties"));
}

/* Of neighbours with the same keys within them, as walls have, only the last lists those. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the JSON parser allows */
static void print_keys(json_t *properties, int indent)
{
    const int width = widest_key(properties);
    for (void *entry = json_object_iter(properties); entry != NULL;) {
        const json_t *const schema = json_object_iter_value(entry);
        print_key(json_object_iter_key(entry), indent, width, schema);
        entry = json_object_iter_next(properties, entry);
        json_t *const inner = inner_properties(schema);
        if (inner != NULL && !json_equal(inner, inner_properties(json_object_iter_value(entry)))) {
            print_keys(inner, indent + 2);
        }
    }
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
    json_t *const parameters = json_copy(json_object_get(json_object_get(kind, "schema"), "properties"));
    json_object_del(parameters, "kind");
    printf("%s: %s\nparameters\n", text_at(kind, "kind"), text_at(kind, "description"));
    print_keys(parameters, 2);
    json_decref(parameters);
    puts("result");
    print_keys(json_object_get(json_object_get(kind, "result"), "properties"), 2);
    const json_t *const files = json_object_get(kind, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *const file = json_array_get(files, i);
        printf("%s  %-18s  %s\n", i == 0 ? "files\n" : "", text_at(file, "name"),
               text_at(file, "description"));
    }
    print_example(json_object_get(kind, "example"));
}
