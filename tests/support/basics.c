#include "tests/support/basics.h"

#include "protocol/base/files.h"
#include "protocol/base/memory.h"
#include "tests/support/plain.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PAUSE_MICROSECONDS = 2000,
    MAX_PAUSES = 30000
};

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

/* LeakSanitizer does not report what this list still points to. */
void *kept(void *memory)
{
    static void **list;
    static size_t count;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if ((count & (count - 1)) == 0) {
        list = must_resize(list, (2 * count + 1) * sizeof *list);
    }
    list[count++] = memory;
    pthread_mutex_unlock(&lock);
    return memory;
}

json_t *kept_json(json_t *value)
{
    return kept(value);
}

static char *text_of_list(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static char *text_of_list(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        give_up("out of memory");
    }
    return kept(text);
}

char *text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const text = text_of_list(format, arguments);
    va_end(arguments);
    return text;
}

char *json_text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const text = text_of_list(format, arguments);
    va_end(arguments);
    for (size_t i = 0; text[i] != '\0'; i++) {
        if (text[i] == '\'') {
            text[i] = '"';
        }
    }
    return text;
}

json_t *parsed(const char *text)
{
    json_error_t error;
    json_t *const value = json_loads(text, JSON_DECODE_ANY, &error);
    if (value == NULL) {
        give_up("not JSON (%s): %.500s", error.text, text);
    }
    return kept_json(value);
}

static json_t *expect(const json_t *document, const char *path, json_t *found, bool as_expected)
{
    if (!as_expected) {
        give_up("%s is missing or of the wrong type in %.2000s", path,
                document != NULL ? json_dumps(document, JSON_ENCODE_ANY) : "nothing");
    }
    return found;
}

json_t *at(const json_t *document, const char *path)
{
    json_t *value = (json_t *)document;
    for (const char *key = path; *key != '\0';) {
        const size_t length = strcspn(key, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_getn(value, key, length);
        key += length + (key[length] == '.');
    }
    return expect(document, path, value, value != NULL);
}

int64_t integer_at(const json_t *document, const char *path)
{
    json_t *const value = at(document, path);
    return json_integer_value(expect(document, path, value, json_is_integer(value)));
}

double number_at(const json_t *document, const char *path)
{
    json_t *const value = at(document, path);
    return json_number_value(expect(document, path, value, json_is_number(value)));
}

const char *string_at(const json_t *document, const char *path)
{
    json_t *const value = at(document, path);
    return json_string_value(expect(document, path, value, json_is_string(value)));
}

blob blob_of(const char *text)
{
    return (blob){text_of("%s", text), strlen(text)};
}

blob gzipped(blob content)
{
    const char *const path = scratch_path("gzipped");
    gzFile file = gzopen(path, "wb1");
    if (gzfwrite(content.bytes, 1, content.length, file) != content.length || gzclose(file) != Z_OK) {
        give_up("cannot write %s", path);
    }
    return read_whole(path);
}

static char *scratch_folder;

static void remove_scratch(void)
{
    folder_remove(scratch_folder);
}

char *scratch_path(const char *name)
{
    if (scratch_folder == NULL) {
        const char *const parent = getenv("TMPDIR");
        scratch_folder = mkdtemp(text_of("%s/gpusim-test-XXXXXX", parent != NULL ? parent : "/tmp"));
        if (scratch_folder == NULL) {
            give_up("cannot make a temporary folder");
        }
        atexit(remove_scratch);
    }
    return text_of("%s/%s", scratch_folder, name);
}

char *write_scratch(const char *name, blob content)
{
    char *const path = scratch_path(name);
    FILE *const file = fopen(path, "we");
    if (file == NULL || fwrite(content.bytes, 1, content.length, file) != content.length ||
        fclose(file) != 0) {
        give_up("cannot write %s", path);
    }
    return path;
}

blob read_whole(const char *path)
{
    FILE *const file = fopen(path, "re");
    if (file == NULL || fseeko(file, 0, SEEK_END) != 0) {
        give_up("cannot read %s", path);
    }
    const size_t size = (size_t)ftello(file);
    rewind(file);
    char *const bytes = kept(must_allocate(size + 1));
    const blob content = {bytes, fread(bytes, 1, size, file)};
    fclose(file);
    return content;
}

bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int64_t random_between(int64_t min, int64_t max)
{
    static uint64_t drawn;
    return min + (int64_t)(plain_mix(drawn++) % (uint64_t)(max - min + 1));
}

int64_t random_size(int64_t max)
{
    return (int64_t)pow((double)max + 1, (double)random_between(0, 999999) / 1e6);
}

void pause_briefly(const char *awaited)
{
    static const char *last;
    static int pauses;
    pauses = awaited == last ? pauses + 1 : 0;
    last = awaited;
    if (pauses == MAX_PAUSES) {
        give_up("waited too long for %s", awaited);
    }
    usleep(PAUSE_MICROSECONDS);
}
