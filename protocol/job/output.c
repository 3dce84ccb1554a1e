#include "protocol/job/output.h"

#include "protocol/base/text.h"

#include <string.h>

int output_named(const output_kind *outputs, const char *name)
{
    for (int output = 0; outputs[output].name != NULL; output++) {
        if (strcmp(outputs[output].name, name) == 0) {
            return output;
        }
    }
    return -1;
}

bool output_is_listed(const list_field *files, const char *name)
{
    const text_field *const listed = files->items;
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(listed[i].value, name) == 0) {
            return true;
        }
    }
    return false;
}

bool output_check_names(const list_field *files, const char *kind, const output_kind *outputs, failure *why)
{
    const text_field *const listed = files->items;
    for (size_t i = 0; i < files->count; i++) {
        const char *const name = listed[i].value;
        if (strcmp(name, USUAL_OUTPUTS) == 0 || output_named(outputs, name) >= 0) {
            continue;
        }
        const char *names[MAX_OUTPUTS + 2] = {USUAL_OUTPUTS};
        for (size_t k = 0; outputs[k].name != NULL; k++) {
            names[k + 1] = outputs[k].name;
        }
        return fail(why, FAIL_INVALID, "files", "%s writes no \"%.60s\"; ask for %s", kind, name,
                    phrase_of_choices(names).text);
    }
    return true;
}
