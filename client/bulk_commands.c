#include "client/bulk_commands.h"

#include "client/selection.h"
#include "client/show.h"

typedef struct {
    const char *collection;
    const char *thing;  /* for id_of */
    const char *suffix; /* of the route to POST to; NULL to DELETE */
    void (*show)(const json_t *document);
    bool skips_ended; /* these two are for selected jobs */
    bool visits_children;
} action;

static bool apply(const command_line *args, const action *act, json_int_t id)
{
    reply answer =
        server_request(args->daemon, act->suffix != NULL ? HTTP_POST : HTTP_DELETE, "/v1/%s/%lld%s",
                       act->collection, id, act->suffix != NULL ? act->suffix : "");
    const bool is_about_this_id = answer.status == 403 || answer.status == 404 || answer.status == 409;
    if (is_about_this_id && server_report_refusal(args->daemon, &answer)) {
        reply_free(&answer);
        return false;
    }
    if (act->show != NULL) {
        print_reply(args, answer, act->show);
    } else {
        answer = server_require_success(args->daemon, answer);
        reply_free(&answer);
    }
    return true;
}

static exit_status apply_to_ids(const command_line *args, const action *act)
{
    /* All are read first, so that a mistyped one stops the command before it has done anything. */
    for (char *const *word = args->words; *word != NULL; word++) {
        id_of(*word, act->thing);
    }
    exit_status status = EXIT_DONE;
    for (char *const *word = args->words; *word != NULL; word++) {
        status = apply(args, act, id_of(*word, act->thing)) ? status : EXIT_REFUSED;
    }
    return status;
}

/* Oldest first. A sweep comes just before its children, which are left out since it stands for them. */
static json_t *ids_to_act_on(const json_t *jobs, const action *act)
{
    json_t *const ids = json_array();
    json_int_t latest_without_parent = 0;
    for (size_t i = json_array_size(jobs); i-- > 0;) {
        const json_t *const job = json_array_get(jobs, i);
        const json_int_t parent = json_integer_at(job, "parent");
        const bool is_covered = !act->visits_children && parent != 0 && parent == latest_without_parent;
        if (!is_covered && !(act->skips_ended && *text_at(job, "finished_at") != '\0')) {
            json_array_append(ids, json_object_get(job, "id"));
        }
        latest_without_parent = parent == 0 ? json_integer_at(job, "id") : latest_without_parent;
    }
    return ids;
}

static exit_status apply_to_jobs(const command_line *args, const action *act)
{
    if (selection_is_plain(args)) {
        return apply_to_ids(args, act);
    }
    json_t *const jobs = selection_find(args);
    json_t *const ids = ids_to_act_on(jobs, act);

    /* Newest first, so that a job that waits does not start when an earlier one is cancelled. */
    size_t applied = 0;
    for (size_t i = json_array_size(ids); i-- > 0;) {
        applied += apply(args, act, json_integer_value(json_array_get(ids, i)));
    }
    if (json_array_size(ids) == 0) {
        print_message("no job matches; without user=NAME, only your own do");
    } else if (act->suffix == NULL) {
        print_message("deleted %zu of %zu jobs, counting a sweep as one", applied, json_array_size(ids));
    }
    const bool all_applied = applied == json_array_size(ids);
    json_decref(ids);
    json_decref(jobs);
    return all_applied ? EXIT_DONE : EXIT_REFUSED;
}

exit_status cancel_jobs(const command_line *args)
{
    return apply_to_jobs(args, &(action){"jobs", "a job", "/cancel", show_state, .skips_ended = true});
}

exit_status delete_jobs(const command_line *args)
{
    return apply_to_jobs(args, &(action){"jobs", .thing = "a job"});
}

exit_status pin_jobs(const command_line *args)
{
    return apply_to_jobs(args, &(action){"jobs", "a job", "/pin", .show = show_pin});
}

exit_status unpin_jobs(const command_line *args)
{
    return apply_to_jobs(args, &(action){"jobs", "a job", "/unpin", show_pin, .visits_children = true});
}

exit_status delete_uploads(const command_line *args)
{
    return apply_to_ids(args, &(action){"uploads", .thing = "an upload"});
}

exit_status revoke_tokens(const command_line *args)
{
    return apply_to_ids(args, &(action){"tokens", .thing = "a token; gpusimctl token list shows them"});
}
