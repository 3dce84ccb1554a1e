#include "client/spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Until it is uploaded, a file stands in the spec as an object with this one key, whose value is its path. */
static const char LOCAL_FILE[] = "@";

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const size_t PARSING = JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;

enum {
    MOST_DEPTH = 200
};

static FILE *open_input(const char *path)
{
    static bool has_taken_stdin;
    if (strcmp(path, "-") == 0) {
        if (has_taken_stdin) {
            quit(EXIT_REFUSED, "standard input can be read only once");
        }
        has_taken_stdin = true;
        return stdin;
    }
    FILE *const file = fopen(path, "re");
    struct stat status;
    if (file == NULL || (fstat(fileno(file), &status) == 0 && S_ISDIR(status.st_mode))) {
        quit(EXIT_REFUSED, "cannot read %s: %s", path, strerror(file == NULL ? errno : EISDIR));
    }
    return file;
}

/* `folder` is empty or ends with '/'. A shell does not expand the ~ of key=@~/file. */
static json_t *local_file(const char *folder, const char *path)
{
    const char *const home = getenv("HOME");
    const bool is_in_home = strncmp(path, "~/", 2) == 0 && home != NULL;
    const bool is_relative = *path != '/' && strcmp(path, "-") != 0;
    char *const whole =
        is_in_home ? formatted("%s%s", home, path + 1) : formatted("%s%s", is_relative ? folder : "", path);
    json_t *const file = json_pack("{s:o}", LOCAL_FILE, json_string_nocheck(whole));
    free(whole);
    return file;
}

/* Every object in a spec, itself first. */
static json_t *objects_in(json_t *spec)
{
    json_t *const objects = json_pack("[O]", spec);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (json_array_get(objects, i), key, value) {
            if (json_is_object(value)) {
                json_array_append(objects, value);
            }
        }
    }
    return objects;
}

static void mark_files(json_t *spec, const char *spec_path)
{
    const char *const slash = strrchr(spec_path, '/');
    char *const folder = formatted("%.*s", slash != NULL ? (int)(slash - spec_path + 1) : 0, spec_path);
    json_t *const objects = objects_in(spec);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *const object = json_array_get(objects, i);
        for (void *entry = json_object_iter(object); entry != NULL;
             entry = json_object_iter_next(object, entry)) {
            const char *const text = json_string_value(json_object_iter_value(entry));
            if (text != NULL && *text == '@') {
                json_object_iter_set_new(object, entry, local_file(folder, text + 1));
            }
        }
    }
    json_decref(objects);
    free(folder);
}

static json_t *read_spec_file(const char *path)
{
    FILE *const file = open_input(path);
    char *text = NULL;
    size_t capacity = 0;
    const ssize_t length = getdelim(&text, &capacity, '\0', file);
    if (length <= 0) {
        quit(EXIT_REFUSED, "cannot read %s: %s", path, ferror(file) ? strerror(errno) : "it is empty");
    }
    if (text[length - 1] == '\0') {
        quit(EXIT_REFUSED, "%s is UTF-16 or binary; save the spec as UTF-8 text", path);
    }
    const size_t mark =
        strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t error;
    json_t *const spec = json_loads(text + mark, PARSING, &error);
    if (spec == NULL) {
        quit(EXIT_REFUSED, "%s, line %d, column %d: %s%s", path, error.line, error.column, error.text,
             json_error_code(&error) == json_error_numeric_overflow ? "; write it as a string" : "");
    }
    if (!json_is_object(spec)) {
        quit(EXIT_REFUSED, "%s is JSON, but not one object in braces", path);
    }
    free(text);
    fclose(file);
    mark_files(spec, path);
    return spec;
}

static json_t *text_value(const char *text)
{
    json_t *const value = json_string(text);
    if (value == NULL) {
        quit(EXIT_REFUSED, "an argument is not UTF-8 text");
    }
    return value;
}

static json_t *value_of(const char *text)
{
    if (*text == '@') {
        return local_file("", text + 1);
    }
    json_t *const parsed = json_loads(text, PARSING, NULL);
    return parsed != NULL ? parsed : text_value(text);
}

static void assign(json_t *object, const char *word)
{
    const char *const equals = strchr(word, '=');
    if (equals == NULL || equals == word) {
        quit(EXIT_REFUSED, "\"%s\" is not key=value; a file goes in as key=@FILE", word);
    }
    const char *key = word;
    for (int depth = 0;; depth++) {
        const size_t length = strcspn(key, ".=");
        const bool is_last = key + length == equals;
        json_t *inner = json_object_getn(object, key, length);
        if (is_last || !json_is_object(inner) || json_object_get(inner, LOCAL_FILE) != NULL) {
            inner = is_last ? value_of(equals + 1) : json_object();
            if (depth == MOST_DEPTH || json_object_setn_new(object, key, length, inner) != 0) {
                quit(EXIT_REFUSED, "a key must be UTF-8 text, nested at most %d deep", MOST_DEPTH);
            }
        }
        if (is_last) {
            return;
        }
        object = inner;
        key += length + 1;
    }
}

json_t *spec_from_words(char *const *words)
{
    const char *const first = *words;
    json_t *spec = NULL;
    if (strchr(first, '=') != NULL && strcspn(first, "=") < strcspn(first, "/")) {
        spec = json_object();
    } else {
        const bool is_file = strcmp(first, "-") == 0 || strpbrk(first, "./") != NULL;
        spec = is_file ? read_spec_file(first) : json_pack("{s:o}", "kind", text_value(first));
        words++;
    }
    for (; *words != NULL; words++) {
        assign(spec, *words);
    }
    return spec;
}

void spec_ask_for(json_t *spec, const char *name)
{
    json_t *const files = json_object_get(spec, "files");
    if (json_is_array(files)) {
        json_array_append_new(files, text_value(name));
    } else if (files == NULL || json_is_null(files)) {
        json_object_set_new(spec, "files", json_pack("[s, o]", "default", text_value(name)));
    } else {
        json_object_set_new(spec, "files", json_pack("[O, o]", files, text_value(name)));
    }
}

json_t *spec_upload_files(json_t *spec, server *daemon)
{
    json_t *const ids = json_array();
    json_t *const objects = objects_in(spec);
    for (size_t i = 1; i < json_array_size(objects); i++) {
        json_t *const object = json_array_get(objects, i);
        if (!json_is_string(json_object_get(object, LOCAL_FILE))) {
            continue;
        }
        FILE *const file = open_input(text_at(object, LOCAL_FILE));
        reply answer = server_insist(
            daemon, server_try(daemon, (call){.method = "POST", .upload = file}, "/v1/uploads"));
        fclose(file);
        json_object_clear(object);
        json_object_set(object, "upload", json_object_get(answer.document, "upload"));
        json_array_append(ids, json_object_get(answer.document, "upload"));
        reply_free(&answer);
    }
    json_decref(objects);
    return ids;
}

void spec_discard_uploads(const json_t *ids, server *daemon)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        reply answer = server_try(daemon, (call){.method = "DELETE"}, "/v1/uploads/%lld",
                                  json_integer_value(json_array_get(ids, i)));
        reply_free(&answer);
    }
}
