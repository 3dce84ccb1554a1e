#include "client/value.h"

#include <stdlib.h>
#include <string.h>

/*
 * Until it is uploaded, a file stands in the spec as an object with this one key, whose value is its path.
 * The key is not UTF-8, so no parsed spec has it: running another user's job again cannot upload a file of
 * ours.
 */
static const char LOCAL_FILE[] = "\xFF";

static const char JOB_PREFIX[] = "job:";
static const char RANGE_DOTS[] = "..";

json_t *value_of_text(const char *text)
{
    json_t *const value = json_string(text);
    if (value == NULL) {
        quit(EXIT_REFUSED, "an argument is not UTF-8 text");
    }
    return value;
}

/* A shell does not expand the ~ of key=@~/file. */
static json_t *local_file(const char *folder, const char *path)
{
    const char *const home = getenv("HOME");
    const bool is_in_home = strncmp(path, "~/", 2) == 0 && home != NULL;
    const bool is_relative = *path != '/' && strcmp(path, "-") != 0;
    char *const whole = is_in_home ? must_format("%s%s", home, path + 1)
                                   : must_format("%s%s", is_relative ? folder : "", path);
    json_t *const file = json_object();
    json_object_set_new_nocheck(file, LOCAL_FILE, json_string_nocheck(whole));
    free(whole);
    return file;
}

static json_t *job_file(const char *id_and_name)
{
    const size_t digits = strspn(id_and_name, "0123456789");
    if (digits == 0 || digits > MAX_ID_DIGITS || id_and_name[digits] != '/') {
        quit(EXIT_REFUSED, "a job's file is written as in @job:17/final.rle, not \"@job:%s\"", id_and_name);
    }
    return json_pack("{s:I, s:o}", "job", strtoll(id_and_name, NULL, 10), "file",
                     value_of_text(id_and_name + digits + 1));
}

json_t *value_of_file(const char *folder, const char *reference)
{
    if (strncmp(reference, JOB_PREFIX, strlen(JOB_PREFIX)) == 0) {
        return job_file(reference + strlen(JOB_PREFIX));
    }
    return local_file(folder, reference);
}

const char *value_local_path(const json_t *value)
{
    return json_string_value(json_object_get(value, LOCAL_FILE));
}

json_t *value_of_word(const char *word)
{
    if (*word == '@' && word[1] != '@') {
        return value_of_file("", word + 1);
    }
    json_t *const parsed = json_loads(word, VALUE_PARSING, NULL);
    return parsed != NULL ? parsed : value_of_text(word);
}

/* Without the spaces around it. */
static json_t *value_of_part(const char *start, size_t length)
{
    for (; length > 0 && *start == ' '; length--) {
        start++;
    }
    while (length > 0 && start[length - 1] == ' ') {
        length--;
    }
    char *const part = must_format("%.*s", (int)length, start);
    json_t *const value = value_of_word(part);
    free(part);
    return value;
}

/* The daemon validates the numbers. */
static json_t *range_of(const char *word)
{
    static const char *const KEYS[] = {"from", "to", "step", NULL};
    json_t *const range = json_object();
    const char *rest = word;
    for (const char *const *key = KEYS; *key != NULL; key++) {
        const char *const dots = strstr(rest, RANGE_DOTS);
        const size_t length = dots != NULL ? (size_t)(dots - rest) : strlen(rest);
        if (length == 0) {
            break;
        }
        json_object_set_new(range, *key, value_of_part(rest, length));
        if (dots == NULL) {
            return range;
        }
        rest = dots + strlen(RANGE_DOTS);
    }
    quit(EXIT_REFUSED, "a range is FROM..TO or FROM..TO..STEP, not \"%s\"", word);
}

/* `word` is in square brackets. A comma in quotes or further brackets, as in max(x,y), splits nothing. */
static json_t *list_of(const char *word)
{
    json_t *const list = json_array();
    const char *const end = word + strlen(word) - 1;
    const char *item = word + 1;
    int depth = 0;
    for (const char *next = item; next <= end; next++) {
        if (next == end || (*next == ',' && depth == 0)) {
            json_array_append_new(list, value_of_part(item, (size_t)(next - item)));
            item = next + 1;
        } else if (*next == '"' && strchr(next + 1, '"') != NULL) {
            next = strchr(next + 1, '"');
        } else if (strchr("([{", *next) != NULL) {
            depth++;
        } else if (strchr(")]}", *next) != NULL) {
            depth--;
        }
    }
    return list;
}

json_t *value_of_list_word(const char *word)
{
    json_t *const parsed = json_loads(word, VALUE_PARSING, NULL);
    if (parsed != NULL) {
        return parsed;
    }
    return *word == '[' && word[strlen(word) - 1] == ']' ? list_of(word) : value_of_word(word);
}

json_t *value_of_swept_word(const char *word)
{
    json_t *const value = value_of_list_word(word);
    const bool is_bare_text = json_is_string(value) && strcmp(json_string_value(value), word) == 0;
    if (is_bare_text && *word != '@' && strstr(word, RANGE_DOTS) != NULL) {
        json_decref(value);
        return range_of(word);
    }
    return value;
}
