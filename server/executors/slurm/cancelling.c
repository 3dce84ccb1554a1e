/* Tells Slurm of the tasks that are no longer wanted. Each of several clusters counts its own ids. */
#include "protocol/base/clock.h"
#include "protocol/base/portable.h"
#include "server/executors/slurm/submission.h"

enum {
    MAX_IDS_PER_COMMAND = 1000
};

void cancelling_add(cluster *self, task *unwanted)
{
    const char *const cluster_name = unwanted->owner->cluster_name;
    const bool is_located = cluster_name != NULL || !slurm_has_several_clusters(&self->owner->settings);
    if (unwanted->is_told_to_stop || unwanted->id[0] == '\0' || !is_located) {
        return;
    }
    unwanted->is_told_to_stop = true;
    const char *const key = cluster_name != NULL ? cluster_name : "";
    if (json_object_get(self->unwanted, key) == NULL) {
        json_object_set_new(self->unwanted, key, json_array());
    }
    json_array_append_new(json_object_get(self->unwanted, key), json_string(unwanted->id));
    self->is_poll_urgent = true;
}

static void on_cancelled(void *context, const command_result *result)
{
    cluster *const self = context;
    self->canceller = NULL;

    /* A task that a limit keeps pending would stay in Slurm's queue for ever. */
    if (!result->succeeded &&
        (result->was_cut_short || verdict_on_complaint(result->complaint) == VERDICT_WAIT)) {
        self->cancel_again_at = clock_seconds() + self->owner->settings.slurm_poll;
        return;
    }
    void *const first = json_object_iter(self->unwanted);
    json_t *const ids = json_object_iter_value(first);
    for (size_t i = 0; i < self->ids_in_scancel; i++) {
        json_array_remove(ids, 0);
    }
    if (json_array_size(ids) == 0) {
        json_object_del(self->unwanted, json_object_iter_key(first));
    }
}

void cancelling_start(cluster *self)
{
    void *const first = json_object_iter(self->unwanted);
    if (first == NULL || self->canceller != NULL || clock_seconds() < self->cancel_again_at) {
        return;
    }
    const json_t *const ids = json_object_iter_value(first);
    json_t *const words = slurm_scancel_words(&self->owner->settings, json_object_iter_key(first));
    self->ids_in_scancel = (size_t)lesser((int64_t)json_array_size(ids), MAX_IDS_PER_COMMAND);
    for (size_t i = 0; i < self->ids_in_scancel; i++) {
        json_array_append(words, json_array_get(ids, i));
    }
    self->canceller = command_start(&self->owner->loop, words, on_cancelled, self);
}
