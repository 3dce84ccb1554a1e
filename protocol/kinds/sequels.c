#include "protocol/kinds/sequels.h"

#include "protocol/base/memory.h"

#include <string.h>

enum {
    MAX_LISTED_KEYS = 6
};

/* A sequel of the same kind starts from the earlier job's `submitted`, and any other from nothing. */
typedef struct {
    const char *title;
    const char *earlier_kind;
    const char *file;
    const char *kind;
    const char *key;    /* that takes the file. It may be dotted, with * for every name in a map */
    const char *unless; /* an object that has this key does not take it */
    const char *drops[MAX_LISTED_KEYS];  /* keys that would contradict the file, or repeat random numbers */
    const char *copies[MAX_LISTED_KEYS]; /* keys to take from the recorded spec */
    const char
        *barred_by; /* a dotted key of the earlier job: the file will not do where that is there and not 0 */
} sequel;

static const sequel SEQUELS[] = {
    {"Go on from the last generation", "life", "final.rle", "life", "pattern",
     .drops = {"width", "height", "at", "density", "seed"}},
    {"Go on from these mutations", "population", "counts.npy", "population", "start", .drops = {"seed"},
     .barred_by = "spec.dfe"},
    {"Fit a model to this spectrum", "population", "spectrum.fs", "fit", .key = "data"},
    {"Fit a model to this spectrum", "spectrum", "spectrum.fs", "fit", .key = "data"},
    {"Simulate the fitted model", "fit", "model.yaml", "population", .key = "demes"},
    {"Compute a spectrum of the fitted model", "fit", "model.yaml", "spectrum", .key = "demes"},
    {"Go on from this solution", "relax", "solution.npy", "relax", "initial", .barred_by = "result.excluded"},
    {"Go on from the last step", "evolve", "final.npy", "evolve", "fields.*.initial", .unless = "value",
     .drops = {"seed"}, .copies = {"cells"}},
    {"Go on from these trees", "tree", "trees.nwk", "tree", "tree",
     .drops = {"species", "taxonomy", "keep", "seed"}},
};

static json_t *list_keys(const char *const keys[MAX_LISTED_KEYS])
{
    json_t *const list = json_array();
    for (int i = 0; i < MAX_LISTED_KEYS && keys[i] != NULL; i++) {
        json_array_append_new(list, json_string(keys[i]));
    }
    return list;
}

json_t *describe_sequels(const char *kind)
{
    json_t *const list = json_array();
    for (const sequel *one = SEQUELS; one < SEQUELS + COUNT_OF(SEQUELS); one++) {
        if (strcmp(one->earlier_kind, kind) == 0) {
            json_array_append_new(list,
                                  json_pack("{s:s, s:s, s:s, s:s, s:s?, s:o, s:o, s:s?}", "title", one->title,
                                            "file", one->file, "kind", one->kind, "key", one->key, "unless",
                                            one->unless, "drops", list_keys(one->drops), "copies",
                                            list_keys(one->copies), "barred_by", one->barred_by));
        }
    }
    return list;
}
