#include "protocol/formats/yaml_text.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/formats/yaml_error.h"
#include "protocol/formats/yaml_scalar.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

/* libyaml compares each directive with all the others, and visits every open bracket at every token. */
enum {
    MAX_TAG_DIRECTIVES = 100,
    MAX_SUMMED_DEPTH = 32 * JSON_MAX_VALUES
};

enum {
    MAX_BYTES_PARSED_TWICE = 1 << 20,
    FIRST_CAPACITY = (YAML_TEXT_MAX_BYTES >> 12) + 1 /* so that doubling ends just past the limit */
};

/* What some values would amount to with their aliases written out. */
typedef struct {
    size_t values;
    size_t bytes;
    int depth;
} extent;

typedef struct {
    json_t *value; /* NULL until its end has been read */
    extent size;
} anchor;

typedef struct {
    const char *text;
    size_t length;
    yaml_parser_t parser;
    yaml_event_t event;
    int depth;
    int summed_depth; /* of the events so far */
    extent total;
    anchor *anchors;
    size_t anchor_count;
    json_t *anchor_indexes; /* by name */
    failure *why;
} yaml_reader;

static bool refuse(const yaml_reader *reader, failure_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static bool refuse(const yaml_reader *reader, failure_code code, const char *format, ...)
{
    char fault[sizeof reader->why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return fail(reader->why, code, NULL, "line %zu: %s", reader->event.start_mark.line + 1, fault);
}

static bool refuse_syntax(const yaml_reader *reader)
{
    return yaml_explain_error(&reader->parser, reader->text, reader->length, reader->why);
}

static bool advance(yaml_reader *reader)
{
    reader->summed_depth += reader->depth;
    if (reader->summed_depth > MAX_SUMMED_DEPTH) {
        return refuse(reader, FAIL_TOO_LARGE, "too many values are nested this deeply; use fewer levels");
    }
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || refuse_syntax(reader);
}

/* Adds to the document something that lies at the current depth. */
static bool count_against_limits(yaml_reader *reader, extent added)
{
    extent *const total = &reader->total;
    total->values += added.values;
    total->bytes += added.bytes;
    if (reader->depth + added.depth > total->depth) {
        total->depth = reader->depth + added.depth;
    }
    if (total->depth > JSON_MAX_DEPTH) {
        return refuse(reader, FAIL_TOO_LARGE, "YAML may nest at most %d deep", JSON_MAX_DEPTH);
    }
    if (total->values > JSON_MAX_VALUES || total->bytes > YAML_TEXT_MAX_BYTES) {
        return refuse(reader, FAIL_TOO_LARGE,
                      "YAML may hold at most %d values and %s, with its aliases written out", JSON_MAX_VALUES,
                      phrase_of_bytes(YAML_TEXT_MAX_BYTES).text);
    }
    return true;
}

static json_t *read_alias(yaml_reader *reader)
{
    const char *const name = (const char *)reader->event.data.alias.anchor;
    const json_t *const index = json_object_get(reader->anchor_indexes, name);
    const anchor *const target = index != NULL ? &reader->anchors[json_integer_value(index)] : NULL;
    if (target == NULL || target->value == NULL) {
        refuse(reader, FAIL_INVALID, "the alias *%.60s must come after the whole of a value marked &%.60s",
               name, name);
        return NULL;
    }
    return count_against_limits(reader, target->size) ? json_incref(target->value) : NULL;
}

/* A key is text whatever it looks like, and does not count as a value. */
static json_t *read_scalar(yaml_reader *reader, bool is_key)
{
    const char *const text = (const char *)reader->event.data.scalar.value;
    const char *const tag = (const char *)reader->event.data.scalar.tag;
    const size_t length = reader->event.data.scalar.length;
    if (strlen(text) != length) {
        refuse(reader, FAIL_INVALID, "a string cannot hold the character \\0");
        return NULL;
    }
    if (!count_against_limits(reader, (extent){.values = !is_key, .bytes = length})) {
        return NULL;
    }
    if (tag == NULL || strcmp(tag, "!") == 0) {
        const bool is_plain = tag == NULL && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        return is_plain && !is_key ? yaml_scalar_plain(text) : json_string(text);
    }
    json_t *const value = yaml_scalar_tagged(text, tag);
    if (value == NULL) {
        refuse(reader, FAIL_INVALID, "\"%.60s\" cannot be read as %.60s; leave the tag out", text, tag);
    }
    return value;
}

static json_t *read_node(yaml_reader *reader, bool is_key);

// NOLINTNEXTLINE(misc-no-recursion): at most JSON_MAX_DEPTH deep
static bool read_item(yaml_reader *reader, json_t *list)
{
    return json_array_append_new(list, read_node(reader, false)) == 0;
}

/* Reads a key and its value into `mapping`, or what a merge key names into `merged`. */
// NOLINTNEXTLINE(misc-no-recursion): at most JSON_MAX_DEPTH deep
static bool read_pair(yaml_reader *reader, json_t *mapping, json_t **merged)
{
    const bool is_plain = reader->event.type == YAML_SCALAR_EVENT && reader->event.data.scalar.plain_implicit;
    json_t *const key = read_node(reader, true);
    if (key == NULL) {
        return false;
    }
    const char *const name = json_string_value(key);
    const bool merges = is_plain && name != NULL && strcmp(name, "<<") == 0;
    json_t *value = NULL;
    if (name == NULL) {
        refuse(reader, FAIL_INVALID, "a key must be text; look for stray brackets or braces");
    } else if (merges ? *merged != NULL : json_object_get(mapping, name) != NULL) {
        refuse(reader, FAIL_INVALID, "the key \"%.60s\" is repeated; give each key once", name);
    } else if (advance(reader)) {
        value = read_node(reader, false);
    }
    if (value != NULL && merges) {
        *merged = value;
    } else if (value != NULL) {
        json_object_set_new(mapping, name, value);
    }
    json_decref(key);
    return value != NULL;
}

static bool merge_one(yaml_reader *reader, json_t *mapping, json_t *other)
{
    if (!json_is_object(other)) {
        return refuse(reader, FAIL_INVALID,
                      "the << of the mapping that ends here must have a mapping or a list of them");
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (other, key, value) {
        /* Each copy counts, or merges within merges could repeat a great deal of work. */
        if (!count_against_limits(reader, (extent){.values = 1, .bytes = strlen(key)})) {
            return false;
        }
        if (json_object_get(mapping, key) == NULL) {
            json_object_set(mapping, key, value);
        }
    }
    return true;
}

/* A mapping's own keys win, and then those of the earliest in a list. */
static bool merge(yaml_reader *reader, json_t *mapping, json_t *merged)
{
    if (!json_is_array(merged)) {
        return merge_one(reader, mapping, merged);
    }
    for (size_t i = 0; i < json_array_size(merged); i++) {
        if (!merge_one(reader, mapping, json_array_get(merged, i))) {
            return false;
        }
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): at most JSON_MAX_DEPTH deep
static json_t *read_collection(yaml_reader *reader)
{
    const yaml_event_t *const event = &reader->event;
    const bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const char *const tag =
        (const char *)(is_list ? event->data.sequence_start.tag : event->data.mapping_start.tag);
    if (tag != NULL && strcmp(tag, "!") != 0 && strcmp(tag, is_list ? YAML_SEQ_TAG : YAML_MAP_TAG) != 0) {
        refuse(reader, FAIL_INVALID, "this cannot be read as %.60s; leave the tag out", tag);
        return NULL;
    }
    json_t *const collection = is_list ? json_array() : json_object();
    json_t *merged = NULL;
    reader->depth++;
    bool ok = count_against_limits(reader, (extent){.values = 1}) && advance(reader);
    while (ok && event->type != YAML_SEQUENCE_END_EVENT && event->type != YAML_MAPPING_END_EVENT) {
        ok = is_list ? read_item(reader, collection) : read_pair(reader, collection, &merged);
        ok = ok && advance(reader);
    }
    reader->depth--;
    ok = ok && (merged == NULL || merge(reader, collection, merged));
    json_decref(merged);
    if (!ok) {
        json_decref(collection);
        return NULL;
    }
    return collection;
}

static const char *anchor_name(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    default:
        return (const char *)event->data.mapping_start.anchor;
    }
}

/* From here on the name means this anchor, even if it meant another. */
static size_t add_anchor(yaml_reader *reader, const char *name)
{
    const size_t index = reader->anchor_count++;
    reader->anchors = must_grow(reader->anchors, index, sizeof *reader->anchors);
    reader->anchors[index] = (anchor){0};
    json_object_set_new(reader->anchor_indexes, name, json_integer((json_int_t)index));
    return index;
}

/* Reads from the current event to the last one of the same node. */
// NOLINTNEXTLINE(misc-no-recursion): at most JSON_MAX_DEPTH deep
static json_t *read_node(yaml_reader *reader, bool is_key)
{
    if (reader->event.type == YAML_ALIAS_EVENT) {
        return read_alias(reader);
    }
    const bool is_scalar = reader->event.type == YAML_SCALAR_EVENT;
    const char *const name = anchor_name(&reader->event);
    if (name == NULL) {
        return is_scalar ? read_scalar(reader, is_key) : read_collection(reader);
    }
    if (reader->anchor_count == YAML_TEXT_MAX_ANCHORS) {
        refuse(reader, FAIL_TOO_LARGE, "YAML may have at most %d anchors", YAML_TEXT_MAX_ANCHORS);
        return NULL;
    }

    const size_t index = add_anchor(reader, name);
    extent *const total = &reader->total;
    const extent before = *total;
    total->depth = reader->depth;
    json_t *const value = is_scalar ? read_scalar(reader, is_key) : read_collection(reader);
    const extent size = {is_scalar ? 1 : total->values - before.values, total->bytes - before.bytes,
                         total->depth - reader->depth};
    reader->anchors[index] = (anchor){json_incref(value), size};
    if (before.depth > total->depth) {
        total->depth = before.depth;
    }
    return value;
}

/* Steps over the start of the stream or the end of a document, to whatever follows. */
static bool advance_past_boundary(yaml_reader *reader)
{
    if (!advance(reader)) {
        return false;
    }
    return advance(reader);
}

static json_t *read_stream(yaml_reader *reader)
{
    if (!advance_past_boundary(reader)) {
        return NULL;
    }
    if (reader->event.type == YAML_STREAM_END_EVENT) {
        return json_null();
    }
    json_t *const document = advance(reader) ? read_node(reader, false) : NULL;
    if (document != NULL && advance_past_boundary(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) {
            return document;
        }
        refuse(reader, FAIL_INVALID, "a second document begins here; a file must hold only one");
    }
    json_decref(document);
    return NULL;
}

static bool check_directives(const char *text, failure *why)
{
    int directives = 0;
    for (const char *next = strchr(text, '%'); next != NULL; next = strchr(next + 1, '%')) {
        directives += strncmp(next, "%TAG", 4) == 0;
    }
    return directives <= MAX_TAG_DIRECTIVES ||
           fail(why, FAIL_TOO_LARGE, NULL, "YAML may have at most %d %%TAG directives", MAX_TAG_DIRECTIVES);
}

static json_t *parse_yaml(const char *text, size_t length, failure *why)
{
    if (!check_directives(text, why)) {
        return NULL;
    }

    yaml_reader reader = {.text = text, .length = length, .why = why};
    if (!yaml_parser_initialize(&reader.parser)) {
        refuse_syntax(&reader);
        return NULL;
    }
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    reader.anchor_indexes = json_object();
    json_t *const document = read_stream(&reader);

    for (size_t i = 0; i < reader.anchor_count; i++) {
        json_decref(reader.anchors[i].value);
    }
    free(reader.anchors);
    json_decref(reader.anchor_indexes);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return document;
}

static bool opens_like_json(const char *text)
{
    return text_take(&text, "{") && text_take(&text, "\"");
}

/* libyaml refuses a little of JSON, such as the surrogate pairs that Python writes for an emoji. */
static json_t *parse(const char *text, size_t length, failure *why)
{
    if (!opens_like_json(text)) {
        return parse_yaml(text, length, why);
    }
    failure not_json;
    json_t *const document = json_read_object(text, length, &not_json);
    if (document != NULL) {
        return document;
    }
    if (length <= MAX_BYTES_PARSED_TWICE) {
        return parse_yaml(text, length, why);
    }
    fail(why, not_json.code == FAIL_TOO_LARGE ? FAIL_TOO_LARGE : FAIL_INVALID, NULL, "%s", not_json.detail);
    return NULL;
}

/* Stops once it has more than a file may hold. The caller frees the text. */
static char *read_text(source *in, size_t *length)
{
    char *text = NULL;
    size_t capacity = 0;
    for (*length = 0; *length == capacity && *length <= YAML_TEXT_MAX_BYTES;) {
        capacity = capacity > 0 ? 2 * capacity : FIRST_CAPACITY;
        text = must_resize(text, capacity + 1);
        *length += source_read(in, text + *length, capacity - *length);
    }
    text[*length] = '\0';
    return text;
}

json_t *yaml_text_read(const source_location *location, failure *why)
{
    source in;
    if (!source_open(&in, location, why)) {
        return NULL;
    }
    size_t length = 0;
    char *const text = read_text(&in, &length);
    bool ok = source_close(&in, why);
    if (ok && length > YAML_TEXT_MAX_BYTES) {
        ok = fail(why, FAIL_TOO_LARGE, NULL, "a YAML file may hold at most %s",
                  phrase_of_bytes(YAML_TEXT_MAX_BYTES).text);
    }
    json_t *const document = ok ? parse(text, length, why) : NULL;
    free(text);
    return document;
}
