#include "protocol/formats/demes/read.h"

#include "protocol/formats/demes/demes.h"
#include "protocol/formats/demes/fields.h"
#include "protocol/formats/demes/migrations.h"
#include "protocol/formats/demes/pulses.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/yaml_text.h"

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
    resolver->model->generation_time = demes_number(&entry, "generation_time", 1);
    if (in_generations && resolver->model->generation_time != 1) {
        return demes_refuse(resolver,
                            "generation_time must be 1 or left out when time_units is \"generations\"");
    }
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
           demes_resolve_demes(resolver, json_object_get(document, "demes")) &&
           demes_resolve_migrations(resolver, json_object_get(document, "migrations")) &&
           demes_resolve_pulses(resolver, json_object_get(document, "pulses"));
}

bool demes_resolve(const json_t *document, demes_model *model, failure *why)
{
    *model = (demes_model){0};
    demes_resolver resolver = {.model = model, .deme_indexes = json_object(), .why = why};
    const bool resolved = resolve_document(&resolver, document);
    json_decref(resolver.deme_indexes);
    return resolved;
}

bool demes_read(const source_location *location, demes_model *model, failure *why)
{
    *model = (demes_model){0};
    json_t *document = memo_recall_document(location);
    if (document == NULL) {
        document = yaml_text_read(location, why);
        memo_keep_document(location, document);
    }
    const bool resolved = document != NULL && demes_resolve(document, model, why);
    json_decref(document);
    return resolved;
}
