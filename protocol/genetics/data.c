#include "protocol/genetics/data.h"

#include "protocol/formats/memo.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char KEY[] = "data";

/* Demes, by their indices in the model. */
typedef struct {
    int demes[MAX_LIVING];
    int count;
} deme_list;

static int place_in(const deme_list *list, int deme)
{
    for (int i = 0; i < list->count; i++) {
        if (list->demes[i] == deme) {
            return i;
        }
    }
    return -1;
}

static phrase names_of(const deme_list *list, const demes_template *demography)
{
    phrase names = {""};
    for (int i = 0; i < list->count; i++) {
        const size_t used = strlen(names.text);
        snprintf(names.text + used, sizeof names.text - used, "%s%.40s", i > 0 ? ", " : "",
                 demography->demes[list->demes[i]].name);
    }
    return names;
}

static bool sample_names_demes(const diffusion_model *model)
{
    return model->keys->sample.origin != ABSENT && !model->keys->sample.is_single;
}

static deme_list demes_of_sample(const sample_plan *sample)
{
    deme_list list = {.count = sample->axis_count};
    for (int axis = 0; axis < sample->axis_count; axis++) {
        list.demes[sample->axes[axis].listed_as] = sample->axes[axis].deme;
    }
    return list;
}

static deme_list demes_at_end(const demes_template *demography)
{
    deme_list list = {0};
    for (int deme = 0; deme < demography->deme_count && list.count < MAX_LIVING; deme++) {
        if (demes_template_lasts(demography, deme)) {
            list.demes[list.count++] = deme;
        }
    }
    return list;
}

static bool refuse_unknown_deme(const char *name, const demes_template *demography, failure *why)
{
    deme_list all = {0};
    for (; all.count < demography->deme_count && all.count < MAX_LIVING; all.count++) {
        all.demes[all.count] = all.count;
    }
    return fail(why, FAIL_INVALID, KEY, "data has the deme \"%.60s\", but the model's demes are %s%s", name,
                names_of(&all, demography).text, all.count < demography->deme_count ? " and more" : "");
}

static bool find_named_demes(const fs_header *header, const demes_template *demography, deme_list *list,
                             failure *why)
{
    for (int axis = 0; axis < header->axis_count; axis++) {
        const int deme = demes_template_find(demography, header->names[axis], why);
        if (deme < 0) {
            return refuse_unknown_deme(header->names[axis], demography, why);
        }
        if (place_in(list, deme) >= 0) {
            return fail(why, FAIL_INVALID, KEY, "data has the deme \"%.60s\" twice", header->names[axis]);
        }
        list->demes[list->count++] = deme;
    }
    return true;
}

/* The deme of each of the file's axes. */
static bool find_demes(const fs_header *header, const diffusion_model *model, deme_list *list, failure *why)
{
    if (model->keys->demes.origin == ABSENT) {
        /* The user has not named this deme, so the file may call it anything. */
        list->count = 1;
        return header->axis_count == 1 ||
               fail(why, FAIL_INVALID, KEY,
                    "data has %d demes, but size describes one; give a model in demes", header->axis_count);
    }
    if (header->has_names) {
        return find_named_demes(header, &model->demography, list, why);
    }
    const bool is_listed = sample_names_demes(model);
    *list = is_listed ? demes_of_sample(&model->sample) : demes_at_end(&model->demography);
    return list->count == header->axis_count ||
           fail(why, FAIL_INVALID, is_listed ? "sample" : KEY,
                "data has %d unnamed deme%s, of %s chromosomes, but %s %d (%s); list the data's demes in "
                "sample, in the file's order",
                header->axis_count, header->axis_count == 1 ? "" : "s", fs_name_chromosomes(header).text,
                is_listed ? "sample has" : "the model ends with", list->count,
                names_of(list, &model->demography).text);
}

static bool check_sampled_demes(const diffusion_model *model, const deme_list *in_file, failure *why)
{
    const deme_list sampled = demes_of_sample(&model->sample);
    bool are_same = sampled.count == in_file->count;
    for (int i = 0; i < sampled.count; i++) {
        are_same = are_same && place_in(in_file, sampled.demes[i]) >= 0;
    }
    return are_same ||
           fail(why, FAIL_INVALID, "sample", "sample must have the data's demes (%s), not %s",
                names_of(in_file, &model->demography).text, names_of(&sampled, &model->demography).text);
}

/* A bare number in `sample` applies to the data's demes, whichever others are alive. */
static bool sample_from_file(diffusion_model *model, const fs_header *header, const deme_list *in_file,
                             failure *why)
{
    const sample_axis bare = model->sample.axes[0];
    const bool is_given = model->keys->sample.origin != ABSENT;
    model->sample = (sample_plan){0};
    for (int i = 0; i < in_file->count; i++) {
        const sample_axis axis = {.deme = in_file->demes[i],
                                  .name = model->demography.demes[in_file->demes[i]].name,
                                  .chromosomes = is_given ? bare.chromosomes : header->sides[i] - 1,
                                  .listed_as = i};
        if (axis.chromosomes > DIFFUSION_MAX_CHROMOSOMES) {
            return fail(why, FAIL_TOO_LARGE, KEY,
                        "data has %" PRId64 " chromosomes of %.60s; project it to at most %d with sample",
                        axis.chromosomes, axis.name, DIFFUSION_MAX_CHROMOSOMES);
        }
        if (!sample_add_axis(&model->sample, axis, why)) {
            return false;
        }
    }
    return true;
}

static bool match_axes(data_layout *layout, const sample_plan *sample, const deme_list *in_file, failure *why)
{
    for (int i = 0; i < sample->axis_count; i++) {
        const sample_axis *const axis = &sample->axes[i];
        layout->file_axes[i] = place_in(in_file, axis->deme);
        const int64_t observed = layout->header.sides[layout->file_axes[i]] - 1;
        if (axis->chromosomes > observed) {
            return fail(why, FAIL_INVALID, "sample",
                        "sample has %" PRId64 " chromosomes of %.60s, but data has only %" PRId64
                        "; data can only be projected down",
                        axis->chromosomes, axis->name, observed);
        }
    }
    return true;
}

static bool match_folding(data_layout *layout, flag_field *folded, failure *why)
{
    if (folded->origin != GIVEN) {
        *folded = (flag_field){DEFAULTED, layout->header.is_folded};
    }
    layout->is_folded = folded->value;
    return folded->value || !layout->header.is_folded ||
           fail(why, FAIL_INVALID, "folded", "folded is false, but data is folded, which cannot be undone");
}

bool data_match(data_layout *layout, const file_field *data, const job_inputs *inputs, diffusion_model *model,
                flag_field *folded, failure *why)
{
    const source_location file = job_input(inputs, data);
    const fs_header *const header = &layout->header;
    layout->file = data;
    if (!fs_read_header(&file, &layout->header, why)) {
        return blame_within(why, KEY);
    }
    deme_list in_file = {0};
    return find_demes(header, model, &in_file, why) &&
           (sample_names_demes(model) ? check_sampled_demes(model, &in_file, why)
                                      : sample_from_file(model, header, &in_file, why)) &&
           match_axes(layout, &model->sample, &in_file, why) && match_folding(layout, folded, why);
}

double *data_read(const source_location *file, fs_header *header, failure *why)
{
    double *const cells = fs_read(file, header, why);
    if (cells == NULL) {
        blame_within(why, KEY);
        return NULL;
    }
    for (int64_t cell = 0; cell < header->cells; cell++) {
        if (cells[cell] > 0) {
            return cells;
        }
    }
    fs_free(file, header, cells);
    fail(why, FAIL_INVALID, KEY, "data has no sites, but in its corners and masked cells");
    return NULL;
}

bool data_check(const data_layout *layout, const job_inputs *inputs, failure *why)
{
    static const char QUERY[] = "valid spectrum";
    const source_location file = job_input(inputs, layout->file);
    bool is_valid = false;
    if (memo_recall(&file, QUERY, &is_valid, sizeof is_valid)) {
        return is_valid;
    }
    fs_header header;
    double *const cells = data_read(&file, &header, why);
    is_valid = cells != NULL;
    fs_free(&file, &header, cells);
    if (is_valid) {
        memo_keep(&file, QUERY, &is_valid, sizeof is_valid);
    }
    return is_valid;
}
