#include "server/executors/slurm/scancel.h"

#include "protocol/base/clock.h"
#include "protocol/base/portable.h"

enum {
    MAX_IDS_PER_COMMAND = 1000
};

void scancel_add(cluster *self, task *unwanted)
{
    const char *const cluster_name = unwanted->owner->cluster_name;
    const bool is_located = cluster_name != NULL || !slurm_has_several_clusters(self->settings);
    if (unwanted->is_scancel_queued || unwanted->id[0] == '\0' || !is_located) {
        return;
    }
    unwanted->is_scancel_queued = true;
    const char *const key = cluster_name != NULL ? cluster_name : "";
    if (json_object_get(self->to_cancel, key) == NULL) {
        json_object_set_new(self->to_cancel, key, json_array());
    }
    json_array_append_new(json_object_get(self->to_cancel, key), json_string(unwanted->id));
    self->is_poll_urgent = true;
}

static void on_cancelled(void *context, const command_result *result)
{
    cluster *const self = context;
    self->scancel = NULL;

    /* A task that a limit keeps pending would stay in Slurm's queue for ever. */
    if (!result->succeeded &&
        (result->was_interrupted || slurm_classify_error(result->error_text) == ACTION_WAIT)) {
        self->cancel_again_at = clock_seconds() + self->settings->slurm_poll;
        return;
    }
    void *const first = json_object_iter(self->to_cancel);
    json_t *const ids = json_object_iter_value(first);
    for (size_t i = 0; i < self->ids_in_scancel; i++) {
        json_array_remove(ids, 0);
    }
    if (json_array_size(ids) == 0) {
        json_object_del(self->to_cancel, json_object_iter_key(first));
    }
}

void scancel_flush(cluster *self)
{
    void *const first = json_object_iter(self->to_cancel);
    if (first == NULL || self->scancel != NULL || clock_seconds() < self->cancel_again_at) {
        return;
    }
    const json_t *const ids = json_object_iter_value(first);
    json_t *const args = slurm_scancel_args(self->settings, json_object_iter_key(first));
    self->ids_in_scancel = (size_t)lesser((int64_t)json_array_size(ids), MAX_IDS_PER_COMMAND);
    for (size_t i = 0; i < self->ids_in_scancel; i++) {
        json_array_append(args, json_array_get(ids, i));
    }
    self->scancel = command_start(&self->jobs->runtime->loop, args, on_cancelled, self);
}
