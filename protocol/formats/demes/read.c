#include "protocol/formats/demes/read.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/demes.h"
#include "protocol/formats/demes/fields.h"
#include "protocol/formats/demes/migrations.h"
#include "protocol/formats/demes/pulses.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/yaml_text.h"

#include <stdlib.h>
#include <string.h>

static bool resolve_generation_time(const demes_resolver *resolver, const json_t *document)
{
    const demes_entry entry = {.own = document};
    const char *const units = json_string_value(demes_value(&entry, "time_units"));
    if (units == NULL) {
        return demes_refuse(resolver, "time_units is required, such as \"generations\" or \"years\"");
    }
    const bool in_generations = strcmp(units, "generations") == 0;
    if (!in_generations && demes_value(&entry, "generation_time") == NULL) {
        return demes_refuse(resolver,
                            "generation_time is required, since time_units is \"%.60s\" and not "
                            "\"generations\"",
                            units);
    }
    resolver->model->is_in_generations = in_generations;
    resolver->model->generation_time = demes_number_at(resolver, &entry, "generation_time");
    return true;
}

/* A default must be valid even if nothing uses it. */
static bool check_defaults(demes_resolver *resolver, const char *key, const demes_field *fields)
{
    demes_set_place(resolver, "defaults.%s", key);
    return demes_check_defaults(resolver, json_object_get(resolver->defaults, key), fields);
}

static bool resolve_defaults(demes_resolver *resolver, const json_t *defaults)
{
    resolver->defaults = defaults;
    demes_set_place(resolver, "defaults");
    return demes_check_fields(resolver, defaults, DEMES_DEFAULTS_FIELDS) &&
           check_defaults(resolver, "deme", DEMES_DEME_FIELDS) &&
           check_defaults(resolver, "epoch", DEMES_EPOCH_FIELDS) &&
           check_defaults(resolver, "migration", DEMES_MIGRATION_FIELDS) &&
           check_defaults(resolver, "pulse", DEMES_PULSE_FIELDS);
}

static bool resolve_document(demes_resolver *resolver, const json_t *document)
{
    demes_set_place(resolver, "the model");
    if (!json_is_object(document)) {
        return demes_refuse(resolver, "it must be a mapping, with the keys time_units and demes");
    }
    return demes_check_fields(resolver, document, DEMES_MODEL_FIELDS) &&
           resolve_generation_time(resolver, document) &&
           resolve_defaults(resolver, json_object_get(document, "defaults")) &&
           demes_parse_demes(resolver, json_object_get(document, "demes")) &&
           demes_parse_migrations(resolver, json_object_get(document, "migrations")) &&
           demes_parse_pulses(resolver, json_object_get(document, "pulses"));
}

bool demes_parse(json_t *document, const formula_scope *scope, demes_template *parsed, failure *why)
{
    *parsed = (demes_template){.document = json_incref(document), .formula_indexes = json_object()};
    demes_resolver resolver = {.model = parsed, .scope = scope, .deme_indexes = json_object(), .why = why};
    const bool resolved = resolve_document(&resolver, document);
    json_decref(resolver.deme_indexes);
    return resolved;
}

bool demes_read(const source_location *location, const formula_scope *scope, demes_template *parsed,
                failure *why)
{
    *parsed = (demes_template){0};
    json_t *document = memo_recall_document(location);
    if (document == NULL) {
        document = yaml_text_read(location, why);
        memo_keep_document(location, document);
    }
    const bool resolved = document != NULL && demes_parse(document, scope, parsed, why);
    json_decref(document);
    return resolved;
}

/* --- At a point --- */

static bool evaluate_formulas(const demes_template *parsed, const double *point, double *values, failure *why)
{
    for (int i = 0; i < parsed->formula_count; i++) {
        values[i] = formula_evaluate(&parsed->formulas[i].program, point);
        if (!demes_check_formula(&parsed->formulas[i], values[i], why)) {
            return false;
        }
    }
    return true;
}

static bool find_generation_time(const demes_instance *instance)
{
    instance->model->generation_time = demes_evaluate(instance, instance->parsed->generation_time, 1);
    return !instance->parsed->is_in_generations || instance->model->generation_time == 1 ||
           fail(instance->why, FAIL_INVALID, NULL,
                "the model: generation_time must be 1 or left out when time_units is \"generations\"");
}

bool demes_instantiate(const demes_template *parsed, const double *point, demes_model *model, failure *why)
{
    *model = (demes_model){0};
    double *const values = must_allocate((size_t)parsed->formula_count * sizeof *values);
    const demes_instance instance = {parsed, values, model, why};
    const bool is_valid = evaluate_formulas(parsed, point, values, why) && find_generation_time(&instance) &&
                          demes_instantiate_demes(&instance) && demes_instantiate_migrations(&instance) &&
                          demes_instantiate_pulses(&instance);
    free(values);
    return is_valid;
}
