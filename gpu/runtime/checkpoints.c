#include "gpu/runtime/checkpoints.h"

#include "gpu/runtime/build_id.h"
#include "gpu/runtime/checkpoint_file.h"
#include "gpu/runtime/park_grace.h"
#include "gpu/runtime/run_control.h"
#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Below the promised 2%, since a save may take a little longer than the last. */
static const double MAX_SHARE_OF_RUN = 0.018;

/* To estimate the first save. The state is about half of a job's memory, or less. */
static const double SYNC_SECONDS = 0.005;
static const double MEMORY_BYTES_A_SECOND = 1e9;

static const uint64_t MAX_HEADER_BYTES = 1 << 24;

/* These change how a job is run, but not what it gives. */
static const char *const INCIDENTAL_KEYS[] = {"name", "backend", "priority", "timeout", "exclusive"};

static json_t *input_checksums(job_run *run, failure *flaw)
{
    json_t *const checksums = json_object();
    const input_list *const inputs = &run->spec->inputs;
    for (int i = 0; i < inputs->count; i++) {
        const char *const path = json_string_at(run->inputs->paths, inputs->named[i].key);
        file_prefix whole = {0};
        if (path != NULL && !file_prefix_of_all(&whole, run, path, flaw)) {
            json_decref(checksums);
            return NULL;
        }
        json_object_set_new(checksums, inputs->named[i].key, json_integer(whole.checksum));
    }
    return checksums;
}

/* A checksum of the resolved spec, so that a drawn seed counts, and of the files that it names. */
static bool take_fingerprint(checkpoints *self, failure *flaw)
{
    if (self->has_fingerprint) {
        return true;
    }
    json_t *const inputs = input_checksums(self->run, flaw);
    if (inputs == NULL) {
        return false;
    }
    json_t *const spec = spec_to_json(self->run->spec);
    for (size_t i = 0; i < COUNT_OF(INCIDENTAL_KEYS); i++) {
        json_object_del(spec, INCIDENTAL_KEYS[i]);
    }
    json_t *const identity = json_pack("[o, o]", spec, inputs);
    char *const text = json_write(identity);
    self->fingerprint = (json_int_t)crc32_z(0, (const unsigned char *)text, strlen(text));
    self->has_fingerprint = true;
    free(text);
    json_decref(identity);
    return true;
}

static bool write_header(checkpoint *saved, const json_t *header)
{
    char *const text = json_write(header);
    uint64_t length = strlen(text);
    const bool written =
        checkpoint_host(saved, &length, sizeof length) && checkpoint_host(saved, text, length);
    free(text);
    return written;
}

/* A state is the bytes of structures, which another build of the same version may lay out differently. */
static bool check_build(const json_t *header, failure *flaw)
{
    const char *const version = json_string_at(header, "version");
    const char *const build = json_string_at(header, "build");
    if (version == NULL || strcmp(version, GPUSIM_VERSION) != 0) {
        return fail(flaw, FAIL_STORAGE, NULL, "it is from version %s, and this is " GPUSIM_VERSION,
                    version != NULL ? version : "unknown");
    }
    return (build != NULL && strcmp(build, build_id_of_program().hex) == 0) ||
           fail(flaw, FAIL_STORAGE, NULL, "it is from another build of version " GPUSIM_VERSION);
}

/* NULL unless it is undamaged, and was written by this build. */
static json_t *read_header(checkpoint *saved)
{
    uint64_t length = 0;
    if (!checkpoint_host(saved, &length, sizeof length)) {
        return NULL;
    }
    if (length > MAX_HEADER_BYTES) {
        fail(&saved->flaw, FAIL_STORAGE, NULL, "it has no header");
        return NULL;
    }
    char *const text = must_allocate(length + 1);
    json_t *const header =
        checkpoint_host(saved, text, length) ? json_read_object(text, length, &saved->flaw) : NULL;
    free(text);
    if (header != NULL && !check_build(header, &saved->flaw)) {
        json_decref(header);
        return NULL;
    }
    return header;
}

static char *state_path(const checkpoints *self)
{
    return must_format("%s/" CHECKPOINT_STATE_NAME, self->folder);
}

/* NULL, and no flaw, if there is none. */
static FILE *open_state(const checkpoints *self, failure *flaw)
{
    if (self->folder == NULL) {
        return NULL;
    }
    char *const path = state_path(self);
    FILE *const file = fopen(path, "re");
    if (file == NULL && errno != ENOENT && errno != ENOTDIR) {
        fail_errno(flaw, "it cannot be opened");
    }
    free(path);
    return file;
}

static double progress_in(const json_t *header)
{
    return header != NULL ? json_number_at(header, "steps_done") / json_number_at(header, "steps") : 0;
}

static void note_as_last(checkpoints *self, const json_t *header)
{
    self->saved_steps = (uint64_t)json_integer_at(header, "steps_done");
    self->saved_progress = progress_in(header);
}

static bool transfer_state(const checkpoints *self, checkpoint *saved)
{
    return run_keep_going(self->run) && self->kind->transfer(self->state, self->run, saved) &&
           checkpoint_end(saved);
}

static bool restore_after_header(checkpoints *self, checkpoint *saved, const json_t *header)
{
    if (!take_fingerprint(self, &saved->flaw)) {
        return false;
    }
    if (json_integer_at(header, "fingerprint") != self->fingerprint) {
        return fail(&saved->flaw, FAIL_STORAGE, NULL, "it is of another spec, seed or input file");
    }
    return transfer_state(self, saved) &&
           checkpoint_outputs_restore(&self->outputs, json_object_get(header, "outputs"), &saved->flaw) &&
           run_keep_going(self->run);
}

bool checkpoints_restore(checkpoints *self, failure *flaw)
{
    job_history *const history = &self->run->control->history;
    FILE *const file = open_state(self, flaw);
    if (file == NULL) {
        self->is_folder_read = true;
        return flaw->code == FAIL_NONE;
    }
    checkpoint saved = checkpoint_open(self->run, file, true);
    json_t *const header = read_header(&saved);
    const bool restored = header != NULL && restore_after_header(self, &saved, header);
    if (restored) {
        note_as_last(self, header);
        self->tried_at = run_control_seconds(self->run->control);
        self->run->steps = (uint64_t)json_integer_at(header, "steps");
        self->run->work = json_number_at(header, "work");
        history->steps_done = self->saved_steps;
        history->compute_seconds = json_number_at(header, "compute_s");

        /* They include those of the first set-up, which this one has just raised again. */
        json_array_clear(self->run->warnings);
        json_array_extend(self->run->warnings, json_object_get(header, "warnings"));
    }
    *flaw = saved.flaw;
    self->is_folder_read = restored || flaw->code != FAIL_NONE;
    json_decref(header);
    checkpoint_close(&saved);
    return restored;
}

double checkpoints_progress(checkpoints *self)
{
    failure ignored = {0};
    FILE *const file = self->is_folder_read ? NULL : open_state(self, &ignored);
    if (file == NULL) {
        return self->saved_progress;
    }
    checkpoint saved = checkpoint_open(self->run, file, true);
    json_t *const header = read_header(&saved);
    const double progress = progress_in(header);
    json_decref(header);
    checkpoint_close(&saved);
    return progress;
}

bool checkpoints_are_due(const checkpoints *self)
{
    const double estimate = SYNC_SECONDS + self->run->spec->cost.memory_bytes / MEMORY_BYTES_A_SECOND;
    const double cost = self->cost_seconds > 0 ? self->cost_seconds : estimate;
    return run_control_seconds(self->run->control) - self->tried_at >=
           fmax(self->min_seconds, cost / MAX_SHARE_OF_RUN);
}

/* Syncs the partial outputs, and returns a header with their lengths and CRCs; or NULL. */
static json_t *prepare_header(checkpoints *self, const job_history *history, failure *flaw)
{
    const job_run *const run = self->run;
    run_control_await_disk(self->run->control);
    json_t *const kept = folder_create(self->folder, flaw) && take_fingerprint(self, flaw)
                             ? checkpoint_outputs_save(&self->outputs, flaw)
                             : NULL;
    if (kept == NULL) {
        return NULL;
    }
    return json_pack("{s:s, s:s, s:I, s:I, s:I, s:f, s:f, s:O, s:o}", "version", GPUSIM_VERSION, "build",
                     build_id_of_program().hex, "fingerprint", self->fingerprint, "steps_done",
                     (json_int_t)history->steps_done, "steps", (json_int_t)run->steps, "work", run->work,
                     "compute_s", history->compute_seconds, "warnings", run->warnings, "outputs", kept);
}

static bool write_state(const checkpoints *self, const char *path, const json_t *header, failure *flaw)
{
    FILE *const file = fopen(path, "we");
    if (file == NULL) {
        return fail_errno(flaw, "it cannot be created");
    }
    checkpoint saved = checkpoint_open(self->run, file, false);
    saved.meter = self->outputs.files->meter;
    const bool written = write_header(&saved, header) && transfer_state(self, &saved);
    *flaw = saved.flaw;
    checkpoint_close(&saved);
    return written;
}

static void replace_state(checkpoints *self, const json_t *header, failure *flaw)
{
    char *const final = state_path(self);
    char *const temporary = must_format("%s.part", final);
    const bool written = write_state(self, temporary, header, flaw);
    run_control_await_disk(self->run->control);
    if (written && (rename(temporary, final) == 0 || fail_errno(flaw, "it cannot be renamed"))) {
        /* Should this fail, a power cut could bring back the older one, which is still sound. */
        failure ignored;
        folder_sync(self->folder, &ignored);
        note_as_last(self, header);
        park_grace_reset(self->folder);
    } else {
        unlink(temporary);
    }
    free(temporary);
    free(final);
}

void checkpoints_save(checkpoints *self, failure *flaw)
{
    const job_history *const history = &self->run->control->history;
    if (self->folder == NULL || history->steps_done == self->saved_steps) {
        return;
    }
    json_t *const header = prepare_header(self, history, flaw);

    /* Timed from here: each byte of an output is synced only once, however seldom the job is saved. */
    const double began = run_control_seconds(self->run->control);
    if (header != NULL) {
        replace_state(self, header, flaw);
    }
    disk_meter_recount(self->outputs.files->meter);
    self->tried_at = run_control_seconds(self->run->control);
    self->cost_seconds = fmax(self->tried_at - began, SYNC_SECONDS);
    json_decref(header);
}
