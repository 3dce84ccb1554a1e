#include "protocol/formats/demes/resolver.h"

#include "protocol/base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void demes_set_place(demes_resolver *resolver, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(resolver->place.text, sizeof resolver->place.text, format, arguments);
    va_end(arguments);
}

bool demes_refuse(const demes_resolver *resolver, const char *format, ...)
{
    char fault[sizeof resolver->why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    return fail(resolver->why, FAIL_INVALID, NULL, "%s: %s", resolver->place.text, fault);
}

bool demes_check_limit(const demes_resolver *resolver, size_t count, size_t max, const char *things)
{
    return count <= max || fail(resolver->why, FAIL_TOO_LARGE, NULL, "%s: there may be at most %zu %s",
                                resolver->place.text, max, things);
}

demes_number demes_number_of(const demes_resolver *resolver, const json_t *value)
{
    if (value == NULL) {
        return (demes_number){.form = DEMES_ABSENT};
    }
    const json_t *const index = json_object_get(resolver->model->formula_indexes, json_string_value(value));
    if (index != NULL) {
        return (demes_number){DEMES_FORMULA, .formula = (int)json_integer_value(index)};
    }
    return (demes_number){DEMES_LITERAL,
                          .literal = json_is_string(value) ? INFINITY : json_number_value(value)};
}

bool demes_find(const demes_resolver *resolver, const char *key, const json_t *name, int *deme)
{
    const json_t *const index = json_object_get(resolver->deme_indexes, json_string_value(name));
    *deme = (int)json_integer_value(index);
    if (index != NULL) {
        return true;
    }
    text_guess guess = {.typed = json_string_value(name)};
    for (size_t i = 0; i < json_object_size(resolver->deme_indexes); i++) {
        text_guess_consider(&guess, resolver->model->demes[i].name);
    }
    return demes_refuse(resolver, "%s names \"%.60s\", but there is no such deme; did you mean \"%.60s\"?",
                        key, guess.typed, guess.nearest != NULL ? guess.nearest : "");
}

bool demes_find_shares(const demes_resolver *resolver, const char *key, const json_t *names,
                       const json_t *proportions, share_template **shares)
{
    const size_t count = json_array_size(names);
    if (proportions != NULL ? json_array_size(proportions) != count : count > 1) {
        return demes_refuse(resolver, "it has %zu %s and %zu proportions; give one proportion for each",
                            count, key, json_array_size(proportions));
    }
    *shares = must_allocate(count * sizeof **shares);
    bool named[DEMES_MAX_DEMES] = {false};
    for (size_t i = 0; i < count; i++) {
        share_template *const share = &(*shares)[i];
        if (!demes_find(resolver, key, json_array_get(names, i), &share->deme)) {
            return false;
        }
        if (named[share->deme]) {
            return demes_refuse(resolver, "%s names \"%.60s\" twice; name each deme once", key,
                                resolver->model->demes[share->deme].name);
        }
        named[share->deme] = true;
        share->proportion = demes_number_of(resolver, json_array_get(proportions, i));
    }
    return true;
}
