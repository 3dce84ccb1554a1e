#include "protocol/genetics/demography.h"

#include "protocol/formats/demes/read.h"

formula_scope demography_scope(const job_spec *job)
{
    return (formula_scope){job->parameters.names, job->storage.constants};
}

static bool parse_one_deme(demes_template *parsed, failure *why)
{
    json_t *const one_deme = json_pack("{s:s, s:[{s:s, s:[{s:i}]}]}", "time_units", "generations", "demes",
                                       "name", "pop0", "epochs", "start_size", 1);
    const bool is_parsed = demes_parse(one_deme, NULL, parsed, why);
    json_decref(one_deme);
    return is_parsed;
}

bool demography_read(const job_spec *job, const file_field *demes, const job_inputs *inputs,
                     demes_template *parsed, failure *why)
{
    if (demes->origin == ABSENT) {
        return parse_one_deme(parsed, why);
    }
    const formula_scope names = demography_scope(job);
    const formula_scope *const scope =
        job->constants.origin != ABSENT || job->parameters.count > 0 ? &names : NULL;
    if (demes->inline_object != NULL) {
        return demes_parse(demes->inline_object, scope, parsed, why) || blame_within(why, "demes");
    }
    const source_location location = job_input(inputs, demes);
    return demes_read(&location, scope, parsed, why) || blame_within(why, "demes");
}

bool demography_at(const demes_template *parsed, const double *point, demes_model *graph, failure *why)
{
    if (!demes_instantiate(parsed, point, graph, why)) {
        return blame_within(why, "demes");
    }
    for (const demes_deme *deme = graph->demes; deme < graph->demes + graph->deme_count; deme++) {
        for (int i = 0; i < deme->epoch_count; i++) {
            if (deme->epochs[i].cloning_rate != 0) {
                return fail(why, FAIL_UNSUPPORTED, "demes",
                            "deme %.60s, epoch %d: a cloning_rate other than 0 is not offered", deme->name,
                            i + 1);
            }
        }
    }
    return true;
}

double demography_size(const demes_epoch *epoch, double time)
{
    if (epoch->start_size == epoch->end_size || time == epoch->end_time) {
        return epoch->end_size;
    }
    const double elapsed = (epoch->start_time - time) / (epoch->start_time - epoch->end_time);
    if (epoch->size_function == DEMES_LINEAR) {
        return epoch->start_size + (epoch->end_size - epoch->start_size) * elapsed;
    }
    return epoch->start_size * REPRODUCIBLE(pow)(epoch->end_size / epoch->start_size, elapsed);
}
