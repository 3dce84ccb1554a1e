#include "protocol/message.h"

#include "protocol/json_text.h"
#include "protocol/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_SPACE = 1 << 16,
    LONGEST_MESSAGE = 1 << 30
};

typedef uint32_t length_prefix;

message_frame message_encode(json_t *message)
{
    char *const text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    const length_prefix length = (length_prefix)strlen(text);
    const message_frame frame = {must_resize(text, sizeof length + length), sizeof length + length};
    memmove(frame.bytes + sizeof length, frame.bytes, length);
    memcpy(frame.bytes, &length, sizeof length);
    return frame;
}

char *message_inbox_space(message_inbox *inbox, size_t *size)
{
    if (inbox->start > 0) {
        memmove(inbox->bytes, inbox->bytes + inbox->start, inbox->end - inbox->start);
        inbox->end -= inbox->start;
        inbox->start = 0;
    }
    if (inbox->capacity - inbox->end < LEAST_SPACE) {
        inbox->capacity = 2 * (inbox->end + LEAST_SPACE);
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
    inbox->broken = length > LONGEST_MESSAGE;
    if (inbox->broken || held - sizeof length < length) {
        return NULL;
    }
    json_t *const message = json_loadb(inbox->bytes + inbox->start + sizeof length, length, 0, NULL);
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
