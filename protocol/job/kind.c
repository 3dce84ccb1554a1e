#include "protocol/job/kind.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/kinds/life/spec.h"
#include "protocol/kinds/pi/spec.h"
#include "protocol/kinds/population/spec.h"
#include "protocol/kinds/relax/spec.h"
#include "protocol/kinds/tree/spec.h"

#include <assert.h>
#include <string.h>
#include <strings.h>

const job_kind *const KINDS[] = {&PI_KIND, &LIFE_KIND, &POPULATION_KIND, &RELAX_KIND, &TREE_KIND, NULL};

static_assert(COUNT_OF(KINDS) - 1 <= MAX_KINDS, "raise MAX_KINDS");

const char *const BACKEND_NAMES[] = {"cuda", "cpu", "auto", NULL};

int kind_index(const job_kind *kind)
{
    int index = 0;
    while (KINDS[index] != kind) {
        index++;
    }
    return index;
}

const job_kind *kind_named(const char *name)
{
    for (const job_kind *const *kind = KINDS; *kind != NULL; kind++) {
        if (strcasecmp((*kind)->name, name) == 0) {
            return *kind;
        }
    }
    return NULL;
}

phrase phrase_of_kinds(void)
{
    const char *names[COUNT_OF(KINDS)] = {0};
    for (size_t i = 0; KINDS[i] != NULL; i++) {
        names[i] = KINDS[i]->name;
    }
    return phrase_of_choices(names);
}

int output_named(const output_kind *outputs, const char *name)
{
    for (int output = 0; outputs[output].name != NULL; output++) {
        if (strcmp(outputs[output].name, name) == 0) {
            return output;
        }
    }
    return -1;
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
