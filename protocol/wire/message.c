#include "protocol/wire/message.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_SPACE = 1 << 16,
    MAX_MESSAGE_BYTES = 1 << 30
};

typedef uint32_t length_prefix;

static void append(message_frame *frame, const char *bytes, size_t size)
{
    frame->bytes = must_resize(frame->bytes, frame->length + size);
    memcpy(frame->bytes + frame->length, bytes, size);
    frame->length += size;
}

message_frame message_encode(json_t *message)
{
    message_frame frame = {NULL, sizeof(length_prefix)};
    json_t *const rest = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (message, key, value) {
        if (json_is_string(value)) {
            append(&frame, key, strlen(key) + 1);
            append(&frame, json_string_value(value), json_string_length(value) + 1);
        } else {
            json_object_set_nocheck(rest, key, value);
        }
    }
    char *const text = json_dumps(rest, JSON_COMPACT);
    append(&frame, text, strlen(text));
    free(text);
    json_decref(rest);
    json_decref(message);
    const length_prefix length = (length_prefix)(frame.length - sizeof length);
    memcpy(frame.bytes, &length, sizeof length);
    return frame;
}

/* NULL if it is not a message. */
static json_t *decode(const char *bytes, size_t length)
{
    const char *const separator = memrchr(bytes, '\0', length);
    const char *const rest = separator != NULL ? separator + 1 : bytes;
    json_t *const message = json_loadb(rest, length - (size_t)(rest - bytes), 0, NULL);
    if (!json_is_object(message)) {
        json_decref(message);
        return NULL;
    }
    for (const char *key = bytes; key < rest;) {
        const char *const text = strchr(key, '\0') + 1;
        if (text == rest || json_object_set_new(message, key, json_string(text)) != 0) {
            json_decref(message);
            return NULL;
        }
        key = strchr(text, '\0') + 1;
    }
    return message;
}

char *message_inbox_space(message_inbox *inbox, size_t *size)
{
    if (inbox->start > 0) {
        memmove(inbox->bytes, inbox->bytes + inbox->start, inbox->end - inbox->start);
        inbox->end -= inbox->start;
        inbox->start = 0;
    }
    if (inbox->capacity - inbox->end < MIN_SPACE) {
        inbox->capacity = 2 * (inbox->end + MIN_SPACE);
        inbox->bytes = must_resize(inbox->bytes, inbox->capacity);
    }
    *size = inbox->capacity - inbox->end;
    return inbox->bytes + inbox->end;
}

json_t *message_inbox_take(message_inbox *inbox)
{
    length_prefix length = 0;
    const size_t held = inbox->end - inbox->start;
    if (inbox->broken || held < sizeof length) {
        return NULL;
    }
    memcpy(&length, inbox->bytes + inbox->start, sizeof length);
    inbox->broken = length > MAX_MESSAGE_BYTES;
    if (inbox->broken || held - sizeof length < length) {
        return NULL;
    }
    json_t *const message = decode(inbox->bytes + inbox->start + sizeof length, length);
    inbox->start += sizeof length + length;
    inbox->broken = message == NULL;
    return message;
}

void message_inbox_clear(message_inbox *inbox)
{
    free(inbox->bytes);
    *inbox = (message_inbox){0};
}

bool message_is(const json_t *message, const char *type)
{
    const char *const actual = json_string_at(message, "type");
    return actual != NULL && strcmp(actual, type) == 0;
}

bool message_has_code(const json_t *message, failure_code code)
{
    const char *const name = json_string_value(json_object_get(message, "code"));
    return name != NULL && strcmp(name, failure_name(code)) == 0;
}
