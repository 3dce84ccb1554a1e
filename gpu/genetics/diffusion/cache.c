#include "gpu/genetics/diffusion/cache.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

component_family *cache_family(component_cache *cache, const diffusion_model *model, const double *values,
                               int level)
{
    double key[1 + FORMULA_MAX_PARAMETERS] = {level};
    size_t length = 1;
    for (int i = 0; i < model->parameters->count; i++) {
        if ((model->used_over_dfe >> i & 1) != 0) {
            key[length++] = values[i];
        }
    }
    if (cache->indexes == NULL) {
        cache->indexes = json_object();
    }
    const json_t *const known = json_object_getn(cache->indexes, (const char *)key, length * sizeof *key);
    if (known != NULL) {
        return &cache->families[json_integer_value(known)];
    }
    json_object_setn_new_nocheck(cache->indexes, (const char *)key, length * sizeof *key,
                                 json_integer((json_int_t)cache->family_count));
    cache->families = must_grow(cache->families, cache->family_count, sizeof *cache->families);
    cache->families[cache->family_count] = (component_family){.level = level};
    return &cache->families[cache->family_count++];
}

/* The first whose s is not below this. */
static size_t place_in_family(const component_family *family, double selection)
{
    size_t low = 0;
    size_t high = family->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (family->components[middle]->selection < selection) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

spectrum_component *cache_component(component_cache *cache, job_run *run, component_family *family,
                                    double selection, int64_t cells)
{
    const size_t place = place_in_family(family, selection);
    if (place < family->count && family->components[place]->selection == selection) {
        return family->components[place];
    }
    spectrum_component *const added = component_create(run, cells, selection, family->level);
    if (added != NULL) {
        family->components = must_grow(family->components, family->count, sizeof(spectrum_component *));
        memmove(&family->components[place + 1], &family->components[place],
                (family->count - place) * sizeof(spectrum_component *));
        family->components[place] = added;
        family->count++;
        cache->component_count++;
    }
    return added;
}

void cache_clear(component_cache *cache, job_run *run)
{
    for (size_t i = 0; i < cache->family_count; i++) {
        const component_family *const family = &cache->families[i];
        for (size_t place = 0; place < family->count; place++) {
            component_destroy(run, family->components[place]);
        }
        free(family->components);
    }
    free(cache->families);
    json_decref(cache->indexes);
    *cache = (component_cache){0};
}
