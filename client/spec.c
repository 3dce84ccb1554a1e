#include "client/spec.h"

#include "client/value.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const char SWEEP_PREFIX[] = "sweep.";
static const char FILES_PREFIX[] = "files=";

enum {
    MAX_DEPTH = 200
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

static void append_if_container(json_t *containers, json_t *value)
{
    if (json_is_object(value) || json_is_array(value)) {
        json_array_append(containers, value);
    }
}

/* Every object and list in a value, itself first. */
static json_t *containers_in(json_t *whole)
{
    json_t *const containers = json_array();
    append_if_container(containers, whole);
    for (size_t i = 0; i < json_array_size(containers); i++) {
        json_t *const container = json_array_get(containers, i);
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (container, key, value) {
            append_if_container(containers, value);
        }
        for (size_t item = 0; item < json_array_size(container); item++) {
            append_if_container(containers, json_array_get(container, item));
        }
    }
    return containers;
}

/* Returns a new reference: to the file that a string such as "@gun.rle" names, or else to the value.
 * "@@" stands for a text's own "@". */
static json_t *expand_reference(json_t *value, const char *folder)
{
    const char *const text = json_string_value(value);
    if (text == NULL || *text != '@') {
        return json_incref(value);
    }
    return text[1] == '@' ? json_string(text + 1) : value_of_file(folder, text + 1);
}

static void expand_references(json_t *whole, const char *folder)
{
    json_t *const containers = containers_in(whole);
    for (size_t i = 0; i < json_array_size(containers); i++) {
        json_t *const container = json_array_get(containers, i);
        if (value_local_path(container) != NULL) {
            continue;
        }
        for (void *entry = json_object_iter(container); entry != NULL;
             entry = json_object_iter_next(container, entry)) {
            json_object_iter_set_new(container, entry,
                                     expand_reference(json_object_iter_value(entry), folder));
        }
        for (size_t item = 0; item < json_array_size(container); item++) {
            json_array_set_new(container, item, expand_reference(json_array_get(container, item), folder));
        }
    }
    json_decref(containers);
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
    json_t *const spec = json_loads(text + mark, VALUE_PARSING, &error);
    if (spec == NULL && strchr(text, '{') == NULL) {
        quit(EXIT_REFUSED, "%s is not a spec in JSON; any other file goes in as KIND key=@FILE", path);
    }
    if (spec == NULL) {
        quit(EXIT_REFUSED, "%s, line %d, column %d: %s%s", path, error.line, error.column, error.text,
             json_error_code(&error) == json_error_numeric_overflow ? "; write it as a string" : "");
    }
    if (!json_is_object(spec)) {
        quit(EXIT_REFUSED, "%s is JSON, but not one object in braces", path);
    }
    free(text);
    fclose(file);
    const char *const slash = strrchr(path, '/');
    char *const folder = must_format("%.*s", slash != NULL ? (int)(slash - path + 1) : 0, path);
    expand_references(spec, folder);
    free(folder);
    return spec;
}

static json_t *assigned_value(const char *word, const char *equals)
{
    json_t *value = NULL;
    if (strncmp(word, SWEEP_PREFIX, strlen(SWEEP_PREFIX)) == 0) {
        value = value_of_swept_word(equals + 1);
    } else if (strncmp(word, FILES_PREFIX, strlen(FILES_PREFIX)) == 0) {
        value = value_of_list_word(equals + 1); /* a shell strips the quotes of files=["final.npy"] */
    } else {
        value = value_of_word(equals + 1);
    }
    expand_references(value, "");
    return value;
}

/* Of the first part of a dotted key that ends at '='; or of it all, where a sweep has it written so. */
static size_t next_key_length(const json_t *object, const char *key)
{
    const size_t whole = strcspn(key, "=");
    return json_object_getn(object, key, whole) != NULL ? whole : strcspn(key, ".=");
}

static void assign(json_t *object, const char *word)
{
    const char *const equals = strchr(word, '=');
    if (equals == NULL || equals == word) {
        quit(EXIT_REFUSED, "\"%s\" is not key=value; a file goes in as key=@FILE", word);
    }
    const char *key = word;
    for (int depth = 0;; depth++) {
        const size_t length = next_key_length(object, key);
        const bool is_last = key + length == equals;
        json_t *inner = json_object_getn(object, key, length);
        if (!is_last && (json_is_number(inner) || json_is_string(inner))) {
            const int outer = (int)(key + length - word);
            print_message("%.*s replaces the whole of %.*s; its other keys take their defaults",
                          (int)(equals - word), word, outer, word);
        }
        if (is_last || !json_is_object(inner) || value_local_path(inner) != NULL) {
            inner = is_last ? assigned_value(word, equals) : json_object();
            if (depth == MAX_DEPTH || json_object_setn_new(object, key, length, inner) != 0) {
                quit(EXIT_REFUSED, "a key must be UTF-8 text, nested at most %d deep", MAX_DEPTH);
            }
        }
        if (is_last) {
            return;
        }
        object = inner;
        key += length + 1;
    }
}

static bool assigns_seed(const char *word)
{
    return strncmp(word, "seed=", strlen("seed=")) == 0 ||
           strncmp(word, "sweep.seed=", strlen("sweep.seed=")) == 0;
}

/* A new seed takes the place of the one that a sweep recorded, beside which it would be refused. */
static void assign_all(json_t *spec, char *const *words)
{
    for (char *const *word = words; *word != NULL; word++) {
        if (assigns_seed(*word)) {
            json_object_del(spec, "sweep_seed");
        }
    }
    for (char *const *word = words; *word != NULL; word++) {
        assign(spec, *word);
    }
}

/* Whether the sweep has a list or a range for the key of this key=value. */
static bool is_swept(const json_t *spec, const char *word)
{
    const json_t *values = json_object_get(spec, "sweep");
    const char *key = word;
    do {
        const size_t length = next_key_length(values, key);
        values = json_object_getn(values, key, length);
        key += length;
    } while (*key++ == '.');
    return json_is_array(values) || json_object_get(values, "from") != NULL;
}

/* A string that starts with @ stays one here, since the spec has been through that already. */
json_t *spec_from_job(const json_t *job, char *const *words)
{
    const json_int_t id = json_integer_at(job, "id");
    json_t *const spec = json_deep_copy(json_object_get(job, "submitted"));
    if (!json_is_object(spec)) {
        quit(EXIT_REFUSED,
             "job %lld is from a release that did not keep a spec as it was submitted; "
             "gpusimctl show %lld --json has its full spec",
             id, id);
    }
    assign_all(spec, words);
    for (char *const *word = words; *word != NULL; word++) {
        if (is_swept(spec, *word)) {
            const int length = (int)strcspn(*word, "=");
            quit(EXIT_REFUSED, "job %lld sweeps %.*s, which would replace your value; give sweep.%.*s=[...]",
                 id, length, *word, length, *word);
        }
    }
    return spec;
}

json_t *spec_from_words(char *const *words)
{
    const char *const first = *words;
    json_t *spec = NULL;
    if (strchr(first, '=') != NULL && strcspn(first, "=") < strcspn(first, "/")) {
        spec = json_object();
    } else {
        const bool is_file = strcmp(first, "-") == 0 || strpbrk(first, "./") != NULL;
        spec = is_file ? read_spec_file(first) : json_pack("{s:o}", "kind", value_of_text(first));
        words++;
    }
    assign_all(spec, words);
    return spec;
}

void spec_add_output_file(json_t *spec, const char *name)
{
    const json_t *const replicates = json_object_get(spec, "replicates");
    const bool has_replicates = replicates != NULL && !json_is_null(replicates);
    if (has_replicates || json_object_size(json_object_get(spec, "sweep")) > 0) {
        const bool is_written = strcmp(name, "results.csv") == 0 || strcmp(name, "results.jsonl") == 0 ||
                                (has_replicates && strcmp(name, "summary.csv") == 0);
        if (!is_written) {
            quit(EXIT_REFUSED,
                 "a sweep has results.csv, results.jsonl and, with replicates, summary.csv to print, but no "
                 "%s",
                 name);
        }
        return;
    }
    json_t *const files = json_object_get(spec, "files");
    if (json_is_array(files)) {
        json_array_append_new(files, value_of_text(name));
    } else if (files == NULL || json_is_null(files)) {
        json_object_set_new(spec, "files", json_pack("[s, o]", "default", value_of_text(name)));
    } else {
        json_object_set_new(spec, "files", json_pack("[O, o]", files, value_of_text(name)));
    }
}

json_t *spec_upload_files(json_t *spec, server *daemon)
{
    json_t *const ids = json_array();
    json_t *const containers = containers_in(spec);
    for (size_t i = 1; i < json_array_size(containers); i++) {
        json_t *const object = json_array_get(containers, i);
        if (value_local_path(object) == NULL) {
            continue;
        }
        FILE *const file = open_input(value_local_path(object));
        reply answer = server_request(daemon, (request){.method = "POST", .upload = file}, "/v1/uploads");
        /* libcurl takes a failed read for the end of the file. */
        if (ferror(file)) {
            quit(EXIT_REFUSED, "cannot read %s to its end", value_local_path(object));
        }
        answer = server_require_success(daemon, answer);
        fclose(file);
        json_object_clear(object);
        json_object_set(object, "upload", json_object_get(answer.document, "upload"));
        json_array_append(ids, json_object_get(answer.document, "upload"));
        reply_free(&answer);
    }
    json_decref(containers);
    return ids;
}

void spec_discard_uploads(const json_t *ids, server *daemon)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        reply answer = server_request(daemon, HTTP_DELETE, "/v1/uploads/%lld",
                                      json_integer_value(json_array_get(ids, i)));
        reply_free(&answer);
    }
}
