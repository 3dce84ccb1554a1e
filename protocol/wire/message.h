/*
 * The messages between the daemon and a worker: JSON objects, each after its length as four bytes in
 * this machine's order. Every one has a "type". Escaping and parsing a string is slow, so such members go
 * before the JSON of the rest, as a key and a text that each end with a zero byte.
 *
 * To the worker:
 *   run          id, stream, spec, inputs (a path for each key that names a file), folder, seconds_allowed,
 *                user, checkpoints (a folder), checkpoint_s, small (whether it is scheduled as a small job),
 *                memory_bytes (its reservation without host_bytes), host_bytes, has_quota
 *   grant        id, grant: the answer to a `need`; see resource.h
 *   cancel       id
 *   park         id; it then ends with the state "queued", unless it is about to finish
 * To the daemon:
 *   found        gpus, and if there are none a code (see device_count_gpus) and a reason. This is the only
 *                message of `gpusim-worker probe`
 *   ready        name, memory_total
 *   unavailable  code, reason; the worker then exits. Sent at its start, or after a device fault
 *   alive        stalled_s (the time since the device last did any work), memory_available
 *   sensors      readings: a GPU's load, temperature and so on, once a second
 *   compiler     compiler: the name of a GPU's run-time compiler, or the reason why it has none
 *   progress     id, progress, run_s, compute_s, and interim if the kind has any
 *   overrun      id: of a small job that has run for too long to count as one
 *   checkpoint_failed  id, warning
 *   need         id, request: for more than it has reserved; the job waits for the answer
 *   ended        id, compute_s, outcome (the keys of a job from "state" to "work", without the result),
 *                result if there is one, memory_available if it ran out of memory, and refused: the
 *                request for memory that was not granted
 *
 * run_s and compute_s are of this attempt alone.
 *
 * A result travels as a string of JSON text, and so does a spec; a sweep's child adds its keys to
 * those of `base`, another such string. The job's own thread parses and writes them, since that takes long
 * for a large one and the daemon's threads serve every user.
 */
#pragma once

#include "protocol/base/failure.h"

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    WORKER_CHANNEL = 3 /* the worker's descriptor for its socket */
};

static const double HEARTBEAT_SECONDS = 0.5;

typedef struct {
    char *bytes; /* the caller frees them */
    size_t length;
} message_frame;

/* Takes the reference to `message`. */
message_frame message_encode(json_t *message);

/* Gathers bytes until they make up messages. Start with {0}. */
typedef struct {
    char *bytes;
    size_t start;
    size_t end;
    size_t capacity;
    bool broken; /* the peer sent something that is not a message */
} message_inbox;

/* Where to read more bytes to. Add their count to `end`. */
char *message_inbox_space(message_inbox *inbox, size_t *size);

/* The next whole message, or NULL. */
json_t *message_inbox_take(message_inbox *inbox);

void message_inbox_clear(message_inbox *inbox);

bool message_is(const json_t *message, const char *type);
bool message_has_code(const json_t *message, failure_code code);
