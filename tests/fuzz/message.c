/* Bytes from a worker. However they are cut up they must give the same messages, which can be sent on. */
#include "protocol/wire/message.h"
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

/* The messages as a list, with a null at its end if the inbox broke. */
static json_t *receive(const char *bytes, size_t length, size_t piece_length)
{
    json_t *const messages = json_array();
    message_inbox inbox = {0};
    for (size_t sent = 0; sent < length;) {
        size_t room = 0;
        char *const space = message_inbox_space(&inbox, &room);
        REQUIRE(room > 0);
        const size_t count =
            (size_t)lesser((int64_t)(length - sent), lesser((int64_t)piece_length, (int64_t)room));
        memcpy(space, bytes + sent, count);
        inbox.end += count;
        sent += count;
        for (json_t *message = NULL; (message = message_inbox_take(&inbox)) != NULL;) {
            json_array_append_new(messages, message);
        }
    }
    if (inbox.broken) {
        json_array_append_new(messages, json_null());
    }
    message_inbox_clear(&inbox);
    return messages;
}

static void check_sending_on(json_t *message)
{
    const message_frame frame = message_encode(json_incref(message));
    json_t *const received = receive(frame.bytes, frame.length, frame.length);
    REQUIRE(json_array_size(received) == 1 && json_equal(json_array_get(received, 0), message));
    json_decref(received);
    free(frame.bytes);
}

void fuzz_message(const char *bytes, size_t length)
{
    static const size_t PIECE_LENGTHS[] = {1, 7, 100};
    json_t *const messages = receive(bytes, length, length);
    for (size_t i = 0; i < COUNT_OF(PIECE_LENGTHS); i++) {
        json_t *const pieced = receive(bytes, length, PIECE_LENGTHS[i]);
        REQUIRE(json_equal(pieced, messages));
        json_decref(pieced);
    }
    for (size_t i = 0; i < json_array_size(messages); i++) {
        if (!json_is_null(json_array_get(messages, i))) {
            check_sending_on(json_array_get(messages, i));
        }
    }
    json_decref(messages);
}
