#include "protocol/job/kind.h"

#include "protocol/base/json_text.h"

#include <strings.h>

const job_kind *kind_find(const job_kind *const *kinds, const char *name)
{
    for (const job_kind *const *kind = kinds; *kind != NULL; kind++) {
        if (strcasecmp((*kind)->name, name) == 0) {
            return *kind;
        }
    }
    return NULL;
}

phrase kind_names(const job_kind *const *kinds)
{
    const char *names[MAX_KINDS + 1] = {0};
    for (size_t i = 0; kinds[i] != NULL; i++) {
        names[i] = kinds[i]->name;
    }
    return phrase_of_choices(names);
}

int kind_output(const job_kind *kind, const char *name)
{
    return output_named(kind->outputs, name);
}

source_location job_input(const job_inputs *inputs, const file_field *file)
{
    source_location location = inputs->settings;
    location.text = json_string_value(file->text);
    location.length = json_string_length(file->text);
    location.path = file->origin != ABSENT ? json_string_at(inputs->paths, file->key) : NULL;
    return location;
}
