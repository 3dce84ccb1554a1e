#include "server/intake/checker_main.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/kinds/kinds.h"
#include "protocol/wire/message.h"
#include "server/intake/checker_messages.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
    json_t *document; /* the latest, which `spec` was read from */
    job_spec spec;
    job_inputs inputs;
    json_t *deltas; /* all so far: the memo knows inline text by its address, which must not be reused */
} checker_state;

static bool resolve(checker_state *self, const json_t *request, json_t *reply, failure *why)
{
    json_t *const delta = json_object_get(request, "spec");
    json_t *const document = delta_decode(self->document, delta);
    json_array_append(self->deltas, delta);
    spec_free(&self->spec);
    json_decref(self->document);
    json_decref(self->inputs.paths);
    self->document = document;
    self->inputs.paths = json_incref(json_object_get(request, "paths"));
    self->inputs.settings.max_bytes = (uint64_t)json_integer_at(request, "max_bytes");

    if (!spec_read(&self->spec, document, why)) {
        return false;
    }
    const json_t *const seed = json_object_get(request, "seed");
    spec_offer_seed(&self->spec, (seed_field){(origin)json_integer_at(seed, "origin"),
                                              (uint64_t)json_integer_at(seed, "value")});
    if (!spec_resolve(&self->spec, &self->inputs, why)) {
        return false;
    }
    json_t *const resolved = spec_to_json(&self->spec);
    json_object_set_new(reply, "spec", delta_encode(document, resolved));
    json_object_set_new(reply, "estimates", estimates_encode(&self->spec));
    json_decref(resolved);
    return true;
}

static json_t *answer(checker_state *self, const json_t *request)
{
    json_t *const reply = json_object();
    failure why = {0};
    const bool is_valid = message_is(request, "resolve") ? resolve(self, request, reply, &why)
                                                         : spec_check_files(&self->spec, &self->inputs, &why);
    if (!is_valid) {
        json_object_set_new(reply, "error", error_encode(&why));
    }
    return reply;
}

/* NULL once the daemon has hung up. */
static json_t *receive(message_inbox *inbox)
{
    json_t *request = NULL;
    while ((request = message_inbox_take(inbox)) == NULL && !inbox->broken) {
        size_t room = 0;
        char *const space = message_inbox_space(inbox, &room);
        const ssize_t count = read(STDIN_FILENO, space, room);
        if (count <= 0) {
            return NULL;
        }
        inbox->end += (size_t)count;
    }
    return request;
}

static void send_reply(FILE *channel, json_t *reply)
{
    const message_frame frame = message_encode(reply);
    fwrite(frame.bytes, 1, frame.length, channel);
    fflush(channel);
    free(frame.bytes);
}

int checker_main(void)
{
    prctl(PR_SET_NAME, "gpusim-checker");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* If the machine runs out of memory, this process is the cheapest to lose. */
    file_write("/proc/self/oom_score_adj", "1000", &(failure){0});

    FILE *const channel = fdopen(STDIN_FILENO, "w");
    if (channel == NULL) {
        return EXIT_FAILURE;
    }
    checker_state self = {.inputs.settings.memo = json_object(), .deltas = json_array()};
    message_inbox inbox = {0};
    for (json_t *request = NULL; (request = receive(&inbox)) != NULL; json_decref(request)) {
        send_reply(channel, answer(&self, request));
    }
    message_inbox_clear(&inbox);
    spec_free(&self.spec);
    json_decref(self.document);
    json_decref(self.inputs.paths);
    json_decref(self.inputs.settings.memo);
    json_decref(self.deltas);
    fclose(channel);
    return EXIT_SUCCESS;
}
