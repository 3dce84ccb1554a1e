#include "protocol/formats/yaml_write.h"

#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

typedef struct {
    char *text;
    size_t length;
} written_text;

static int append(void *context, unsigned char *bytes, size_t count)
{
    written_text *const written = context;
    written->text = must_resize(written->text, written->length + count + 1);
    memcpy(written->text + written->length, bytes, count);
    written->length += count;
    written->text[written->length] = '\0';
    return 1;
}

/* jansson's strings are valid UTF-8, so libyaml fails only for lack of memory. */
static int must_succeed(int result)
{
    if (result == 0) {
        abort();
    }
    return result;
}

static int add_scalar(yaml_document_t *yaml, const char *text, yaml_scalar_style_t style)
{
    return must_succeed(yaml_document_add_scalar(yaml, NULL, (const yaml_char_t *)text, -1, style));
}

/* Quoted, unless it begins as a word and is none of those that either version gives a meaning. */
static int add_string(yaml_document_t *yaml, const char *text)
{
    static const char *const RESERVED[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
    bool is_plain = isalpha((unsigned char)*text);
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++) {
        is_plain = is_plain && strcasecmp(text, RESERVED[i]) != 0;
    }
    return add_scalar(yaml, text, is_plain ? YAML_ANY_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

/* YAML 1.1 takes 1e-05 for a string, and needs 1.0e-05. */
static phrase phrase_of_real(double number)
{
    const real_text digits = number_write_real(number);
    const int mantissa = (int)strcspn(digits.text, "e");
    const bool needs_point = digits.text[mantissa] != '\0' && strchr(digits.text, '.') == NULL;
    phrase written;
    snprintf(written.text, sizeof written.text, "%.*s%s%s", mantissa, digits.text, needs_point ? ".0" : "",
             digits.text + mantissa);
    return written;
}

static phrase phrase_of_scalar(const json_t *value)
{
    phrase written = {"null"};
    if (json_is_real(value)) {
        written = phrase_of_real(json_real_value(value));
    } else if (json_is_integer(value)) {
        snprintf(written.text, sizeof written.text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_boolean(value)) {
        written = json_is_true(value) ? (phrase){"true"} : (phrase){"false"};
    }
    return written;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than JSON_MAX_DEPTH */

static int add_value(yaml_document_t *yaml, const json_t *value);

static int add_list(yaml_document_t *yaml, const json_t *list)
{
    const bool is_of_mappings = json_is_object(json_array_get(list, 0));
    const int node = must_succeed(yaml_document_add_sequence(
        yaml, NULL, is_of_mappings ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE));
    for (size_t i = 0; i < json_array_size(list); i++) {
        must_succeed(
            yaml_document_append_sequence_item(yaml, node, add_value(yaml, json_array_get(list, i))));
    }
    return node;
}

static int add_mapping(yaml_document_t *yaml, const json_t *mapping)
{
    const int node = must_succeed(yaml_document_add_mapping(yaml, NULL, YAML_BLOCK_MAPPING_STYLE));
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach ((json_t *)mapping, key, value) {
        const int key_node = add_string(yaml, key);
        must_succeed(yaml_document_append_mapping_pair(yaml, node, key_node, add_value(yaml, value)));
    }
    return node;
}

static int add_value(yaml_document_t *yaml, const json_t *value)
{
    switch (json_typeof(value)) {
    case JSON_ARRAY:
        return add_list(yaml, value);
    case JSON_OBJECT:
        return add_mapping(yaml, value);
    case JSON_STRING:
        return add_string(yaml, json_string_value(value));
    default:
        return add_scalar(yaml, phrase_of_scalar(value).text, YAML_PLAIN_SCALAR_STYLE);
    }
}

/* NOLINTEND(misc-no-recursion) */

char *yaml_write(const json_t *document)
{
    yaml_document_t yaml;
    must_succeed(yaml_document_initialize(&yaml, NULL, NULL, NULL, 1, 1));
    add_value(&yaml, document);

    written_text written = {0};
    yaml_emitter_t emitter;
    must_succeed(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_output(&emitter, append, &written);
    must_succeed(yaml_emitter_dump(&emitter, &yaml)); /* which deletes the document */
    must_succeed(yaml_emitter_close(&emitter));
    yaml_emitter_delete(&emitter);
    return written.text;
}
