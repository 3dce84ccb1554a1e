#include "protocol/job/sweep.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/base/portable.h"
#include "protocol/job/dotted_key.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_KEY_DEPTH = 8
};

static const char SWEEP[] = "sweep";
static const char REPLICATES[] = "replicates";
static const char SEED[] = "seed";

static const param SEED_PARAMS[] = {{"sweep_seed", PARAM_SEED, .offset = 0}, {0}};
static const param GIVEN_SEED_PARAMS[] = {{SEED, PARAM_SEED, .offset = 0}, {0}};

static const param REPLICATES_PARAMS[] = {
    {PARAM(sweep, replicates), .min = 1, .max = MAX_SWEEP_CHILDREN, .max_is_capacity = true,
     .summary = "independent runs of the spec, or of each combination of its sweep, with a seed each"},
    {0},
};

const param SWEEP_PARAMS[] = {
    {"sweep", PARAM_MAP, ITEMS(json_field),
     .summary = "for each key, a list of values or {from, to, step}: a child job for every combination"},
    {"sweep_seed", PARAM_SEED,
     .summary = "from which a sweep's children derive their seeds; drawn and recorded if absent"},
    {0},
};

const output_kind SWEEP_OUTPUTS[] = {
    [SWEEP_RESULTS_CSV] = {"results.csv", "text/csv", "a row for each child"},
    [SWEEP_RESULTS_JSONL] = {"results.jsonl", "application/jsonl",
                             "a line for each child, with its whole result"},
    [SWEEP_SUMMARY_CSV] = {"summary.csv", "text/csv", "means and standard errors over the replicates"},
    {0},
};

static bool has_seed(const job_kind *kind)
{
    return params_find(kind->params, SEED, NULL) != NULL;
}

const param *sweep_replicates_params(const job_kind *kind)
{
    static const param NONE[] = {{0}};
    return has_seed(kind) ? REPLICATES_PARAMS : NONE;
}

static bool is_given(const json_t *document, const char *key)
{
    return json_object_get(document, key) != NULL && !json_is_null(json_object_get(document, key));
}

bool sweep_is_in(const json_t *document)
{
    return is_given(document, SWEEP) || is_given(document, REPLICATES);
}

bool sweep_has_replicates(const sweep *read)
{
    return read->replicates.origin != ABSENT;
}

static bool refuse_count(failure *why)
{
    return fail(why, FAIL_TOO_LARGE, SWEEP, "a sweep may have at most %d children; split it",
                MAX_SWEEP_CHILDREN);
}

/* Rounds at the 15th digit of `largest`, so that 0.1 + 2 * 0.1 is 0.3, and -0.3 + 3 * 0.1 is 0. */
static double round_to_digits_of(double value, double largest)
{
    const int digits = value != 0 ? DBL_DIG - (int)(floor(log10(largest)) - floor(log10(fabs(value)))) : 0;
    char text[32];
    snprintf(text, sizeof text, "%.*g", (int)lesser(digits, DBL_DIG), value);
    return digits > 0 ? strtod(text, NULL) : 0;
}

static bool check_steps(double steps, failure *why)
{
    if (!(steps >= 0) || isinf(steps)) {
        return fail(why, FAIL_INVALID, SWEEP, "its step must lead from \"from\" to \"to\"");
    }
    return steps < MAX_SWEEP_CHILDREN || refuse_count(why);
}

/* In integers, since a seed may have more digits than a double. Adds nothing for a range of reals. */
static bool expand_whole_range(const json_t *object, json_t *values, failure *why)
{
    typedef struct {
        integer_field from, to, step;
    } whole_range;
    static const param PARAMS[] = {
        {PARAM(whole_range, from), .min = -0x1p62, .max = 0x1p62, .required = true, .summary = "its start"},
        {PARAM(whole_range, to), .min = -0x1p62, .max = 0x1p62, .required = true, .summary = "its end"},
        {PARAM(whole_range, step), .min = -0x1p62, .max = 0x1p62, .default_json = "1"},
        {0},
    };
    whole_range range = {0};
    int64_t span = 0;
    if (!params_read_flat(PARAMS, "a range", object, &range, &(failure){0}) ||
        __builtin_sub_overflow(range.to.value, range.from.value, &span) || span == INT64_MIN) {
        return true;
    }
    if (!check_steps((double)span / (double)range.step.value, why)) {
        return false;
    }
    for (int64_t i = 0; i <= span / range.step.value; i++) {
        json_array_append_new(values, json_integer(range.from.value + i * range.step.value));
    }
    return true;
}

static bool expand_real_range(const json_t *object, sweep_axis *axis, failure *why)
{
    typedef struct {
        real_field from, to, step;
    } real_range;
    static const param PARAMS[] = {{PARAM(real_range, from)},
                                   {PARAM(real_range, to)},
                                   {PARAM(real_range, step), .default_json = "1"},
                                   {0}};
    real_range range = {0};
    if (!params_read_flat(PARAMS, "a range", object, &range, why)) {
        return false;
    }
    if (range.from.origin == ABSENT || range.to.origin == ABSENT) {
        return fail(why, FAIL_INVALID, SWEEP, "a range needs both \"from\" and \"to\"");
    }
    const double from = range.from.value;
    const double to = range.to.value;
    const double step = range.step.value;
    const double steps = (to - from) / step * (1 + 1e-9); /* rounding must not lose the last value */
    if (!check_steps(steps, why)) {
        return false;
    }
    axis->lacks_step = range.step.origin != GIVEN && steps > 0 && steps < 1;
    for (int i = 0; i <= (int)steps; i++) {
        json_array_append_new(axis->values,
                              json_real(round_to_digits_of(from + i * step, fmax(fabs(from), fabs(to)))));
    }
    return true;
}

static bool expand_range(const json_t *object, sweep_axis *axis, failure *why)
{
    return expand_whole_range(object, axis->values, why) &&
           (json_array_size(axis->values) > 0 || expand_real_range(object, axis, why));
}

static bool is_within(const char *key, const char *outer)
{
    const size_t length = strlen(outer);
    return strncmp(key, outer, length) == 0 && (key[length] == '\0' || key[length] == '.');
}

static bool check_key(const sweep *read, const char *key, failure *why)
{
    int depth = 0;
    for (const char *part = key; depth == 0 || *part++ == '.'; part += strcspn(part, ".")) {
        if (strcspn(part, ".") == 0 || ++depth > MAX_KEY_DEPTH) {
            return fail(why, FAIL_INVALID, SWEEP, "it is not a key, nor up to %d joined by dots",
                        MAX_KEY_DEPTH);
        }
    }
    if (is_within(key, "kind") || is_within(key, SWEEP) || is_within(key, SEED_PARAMS->key) ||
        is_within(key, REPLICATES)) {
        return fail(why, FAIL_INVALID, SWEEP, "it cannot be swept");
    }
    for (int axis = 0; axis < read->axis_count; axis++) {
        if (is_within(key, read->axes[axis].key) || is_within(read->axes[axis].key, key)) {
            return fail(why, FAIL_INVALID, SWEEP, "it overlaps %.60s, which is swept too",
                        read->axes[axis].key);
        }
    }
    return read->axis_count < MAX_SWEPT_KEYS ||
           fail(why, FAIL_TOO_LARGE, SWEEP, "at most %d keys may be swept", MAX_SWEPT_KEYS);
}

/* For "pattern.job", "pattern"; NULL for a key that is no part of a file reference. */
static char *enclosing_reference(const char *key)
{
    const char *const dot = strrchr(key, '.');
    const bool names_file =
        dot != NULL && (strcmp(dot, ".upload") == 0 || strcmp(dot, ".job") == 0 || strcmp(dot, ".file") == 0);
    return names_file ? must_format("%.*s", (int)(dot - key), key) : NULL;
}

static bool add_axis(sweep *read, const char *key, json_t *given, failure *why)
{
    if (!check_key(read, key, why)) {
        return false;
    }
    sweep_axis *const axis = &read->axes[read->axis_count++];
    *axis = (sweep_axis){must_copy(key), json_is_array(given) ? json_incref(given) : json_array(),
                         .reference = enclosing_reference(key)};
    if (json_is_object(given) && !expand_range(given, axis, why)) {
        return false;
    }
    if (json_array_size(axis->values) == 0) {
        return fail(why, FAIL_INVALID, SWEEP,
                    "give a list of values, or a range such as {\"from\": 1, \"to\": 50}");
    }
    read->count *= (int64_t)json_array_size(axis->values);
    return read->count <= MAX_SWEEP_CHILDREN || refuse_count(why);
}

/* An object that is no range holds further keys, as the client writes sweep.dfe.shape=[...]. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH */
static bool add_axes(sweep *read, const char *prefix, json_t *keys, failure *why)
{
    const char *name = NULL;
    json_t *given = NULL;
    json_object_foreach (keys, name, given) {
        char *const key = must_format("%s%s%.200s", prefix, *prefix != '\0' ? "." : "", name);
        const bool is_nested =
            json_object_size(given) > 0 && !is_given(given, "from") && !is_given(given, "to");
        const bool added = is_nested ? add_axes(read, key, given, why)
                                     : json_is_null(given) || add_axis(read, key, given, why) ||
                                           fail(why, why->code, SWEEP, "sweep: %.60s: %s", key, why->detail);
        free(key);
        if (!added) {
            return false;
        }
    }
    return true;
}

static bool sweeps(const sweep *read, const char *key)
{
    for (int axis = 0; axis < read->axis_count; axis++) {
        if (strcmp(read->axes[axis].key, key) == 0) {
            return true;
        }
    }
    return false;
}

/* `kind` is NULL if it is unknown, which the children's checks report. */
static bool read_replicates(sweep *read, const job_kind *kind, failure *why)
{
    if (!params_read(REPLICATES_PARAMS, SWEEP, read->base, read, &(param_storage){0}, why)) {
        return false;
    }
    json_object_del(read->base, REPLICATES);
    if (!sweep_has_replicates(read)) {
        read->replicates.value = 1;
        return true;
    }
    if (kind != NULL && !has_seed(kind)) {
        return fail(why, FAIL_INVALID, REPLICATES,
                    "replicates does not apply to %s, which draws nothing at random; leave it out",
                    kind->name);
    }
    if (sweeps(read, SEED)) {
        return fail(why, FAIL_INVALID, REPLICATES,
                    "replicates gives each child a seed of its own, so leave seed out of the sweep");
    }
    read->count *= read->replicates.value;
    return read->count <= MAX_SWEEP_CHILDREN || refuse_count(why);
}

/* Replicates derive their seeds from a given one, where a plain sweep's children would all share it. */
static bool take_given_seed(sweep *read, failure *why)
{
    const bool taken =
        param_drop(&read->seed.origin, SEED_PARAMS->key, "beside seed", why) &&
        params_read(GIVEN_SEED_PARAMS, SWEEP, read->base, &read->seed, &(param_storage){0}, why);
    json_object_del(read->base, SEED);
    return taken;
}

static bool read_seed(sweep *read, const job_kind *kind, failure *why)
{
    if (!params_read(SEED_PARAMS, SWEEP, read->base, &read->seed, &(param_storage){0}, why)) {
        return false;
    }
    json_object_del(read->base, SEED_PARAMS->key);
    if (kind == NULL) {
        return true;
    }
    if (sweep_has_replicates(read) && is_given(read->base, SEED)) {
        return take_given_seed(read, why);
    }
    if (!has_seed(kind) || is_given(read->base, SEED) || sweeps(read, SEED)) {
        return param_drop(&read->seed.origin, SEED_PARAMS->key, "where no child draws a seed", why);
    }
    param_draw_seed(&read->seed);
    return true;
}

static const job_kind *kind_named_in(const json_t *document, const job_kind *const *kinds)
{
    const char *const name = json_string_at(document, "kind");
    return name != NULL ? kind_find(kinds, name) : NULL;
}

bool sweep_read(sweep *read, const job_kind *const *kinds, const json_t *document, failure *why)
{
    *read = (sweep){.base = json_copy((json_t *)document), .count = 1};
    json_object_del(read->base, SWEEP);
    json_t *const keys = json_object_get(document, SWEEP);
    if (!add_axes(read, "", keys, why)) {
        return false;
    }
    if (read->axis_count == 0 && is_given(document, SWEEP)) {
        return param_refuse(SWEEP, keys, "an object of keys and their values, such as {\"seed\": [1, 2, 3]}",
                            why);
    }
    const job_kind *const kind = kind_named_in(document, kinds);
    return read_replicates(read, kind, why) && read_seed(read, kind, why);
}

/* Whether the base has one value for all the entries of a map, such as demes, of which this key is just one.
 */
static bool replaces_common_value(const sweep *read, const job_kind *kind, const char *key)
{
    char *const outer = must_format("%.*s", (int)strcspn(key, "."), key);
    const param *const row = strcmp(outer, key) != 0 ? params_find(kind->params, outer, &(size_t){0}) : NULL;
    const json_t *const common = json_object_get(read->base, outer);
    free(outer);
    if (row == NULL || row->type != PARAM_MAP || !(json_is_number(common) || json_is_string(common))) {
        return false;
    }
    double value = json_number_value(common);
    const bool is_number = json_is_number(common) || number_read_real(json_string_value(common), &value);
    return row->default_json == NULL || !is_number || value != strtod(row->default_json, NULL);
}

bool sweep_check_nothing_is_dropped(const sweep *read, const job_kind *const *kinds, failure *why)
{
    const job_kind *const kind = kind_named_in(read->base, kinds);
    for (const sweep_axis *axis = read->axes; axis < read->axes + read->axis_count; axis++) {
        if (axis->lacks_step) {
            return fail(why, FAIL_INVALID, SWEEP,
                        "sweep: %.60s: the range is shorter than the default step of 1; give its step",
                        axis->key);
        }
        if (kind != NULL && replaces_common_value(read, kind, axis->key)) {
            const int outer = (int)strcspn(axis->key, ".");
            return fail(why, FAIL_INVALID, SWEEP,
                        "sweep: %.60s would replace the one value that %.*s has for all; give %.*s as an "
                        "object by name",
                        axis->key, outer, axis->key, outer, axis->key);
        }
    }
    return true;
}

void sweep_free(sweep *read)
{
    for (int axis = 0; axis < read->axis_count; axis++) {
        free(read->axes[axis].key);
        free(read->axes[axis].reference);
        json_decref(read->axes[axis].values);
    }
    json_decref(read->base);
    *read = (sweep){0};
}

json_t *sweep_to_json(const sweep *read, const json_t *document)
{
    json_t *const recorded = json_copy((json_t *)document);
    if (!is_given(document, SEED)) {
        params_write(SEED_PARAMS, &read->seed, recorded);
    }
    return recorded;
}

json_t *sweep_shared_keys(const sweep *read)
{
    json_t *const shared = json_copy(read->base);
    for (int axis = 0; axis < read->axis_count; axis++) {
        json_object_deln(shared, read->axes[axis].key, strcspn(read->axes[axis].key, "."));
    }
    return shared;
}

json_t *sweep_value(const sweep *read, int64_t child, int axis)
{
    size_t rest = (size_t)(child / read->replicates.value);
    for (int faster = read->axis_count - 1; faster > axis; faster--) {
        rest /= json_array_size(read->axes[faster].values);
    }
    return json_array_get(read->axes[axis].values, rest % json_array_size(read->axes[axis].values));
}

/* Where a reference's id or file is swept, its `sha256` may be a table by reference_name. */
static void pick_digest(json_t *reference)
{
    json_t *const table = json_incref(json_object_get(reference, "sha256"));
    if (json_is_object(table)) {
        json_object_del(reference, "sha256");
        file_field file = {0};
        if (param_read_reference(reference, &file)) {
            json_object_set(reference, "sha256", json_object_get(table, reference_name(&file).text));
        }
    }
    json_decref(table);
}

json_t *sweep_child(const sweep *read, int64_t child)
{
    json_t *const spec = json_copy(read->base);
    for (int axis = 0; axis < read->axis_count; axis++) {
        spec_set_dotted(spec, read->axes[axis].key, json_incref(sweep_value(read, child, axis)));
    }
    for (int axis = 0; axis < read->axis_count; axis++) {
        if (read->axes[axis].reference != NULL) {
            pick_digest(spec_get_dotted(spec, read->axes[axis].reference));
        }
    }
    return spec;
}

seed_field sweep_child_seed(const sweep *read, int64_t child)
{
    if (read->seed.origin == ABSENT) {
        return read->seed;
    }
    return (seed_field){DEFAULTED, splitmix64(splitmix64(read->seed.value) + (uint64_t)child) >> 11};
}

bool sweep_repeats_but_for_seed(const sweep *read, int64_t child)
{
    if (sweep_has_replicates(read)) {
        return child % read->replicates.value > 0;
    }
    const sweep_axis *const fastest = &read->axes[read->axis_count - 1];
    return strcmp(fastest->key, SEED) == 0 && (size_t)child % json_array_size(fastest->values) > 0;
}

bool sweep_blame_child(const sweep *read, int64_t child, failure *why)
{
    if (read->axis_count == 0) {
        return false;
    }
    phrase values = {""};
    for (int axis = 0; axis < read->axis_count; axis++) {
        char *const value = json_write(sweep_value(read, child, axis));
        const size_t length = strlen(values.text);
        snprintf(values.text + length, sizeof values.text - length, "%s%.40s=%.40s", axis > 0 ? ", " : "",
                 read->axes[axis].key, value);
        free(value);
    }
    const failure cause = *why;
    return fail(why, cause.code, cause.field, "the child with %s: %s", values.text, cause.detail);
}
