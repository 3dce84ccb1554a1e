#include "gpu/genetics/spectrum_result.h"

#include "gpu/genetics/statistics.h"

enum {
    MAX_CELLS_IN_RESULT = 10000
};

static json_t *cells_of(const frequency_spectrum *spectrum)
{
    json_t *const cells = json_array();
    for (int64_t cell = 0; cell < spectrum->sample->cells; cell++) {
        const double sites = spectrum->sites[cell];
        json_array_append_new(cells,
                              spectrum_is_count(sites) ? json_integer((json_int_t)sites) : json_real(sites));
    }
    return cells;
}

void spectrum_add_to_result(json_t *result, frequency_spectrum *spectrum, bool fold, int threads)
{
    const sample_plan *const sample = spectrum->sample;
    json_t *const names = json_array();
    json_t *const shape = json_array();
    for (int axis = 0; axis < sample->axis_count; axis++) {
        json_array_append_new(names, json_string(spectrum_deme_name(spectrum, axis)));
        json_array_append_new(shape, json_integer(sample->axes[axis].chromosomes + 1));
    }
    json_object_set_new(result, "sampled", names);
    json_object_set_new(result, "shape", shape);
    statistics_add(result, spectrum, threads);
    if (fold) {
        spectrum_fold(spectrum);
    }
    if (sample->cells <= MAX_CELLS_IN_RESULT) {
        json_object_set_new(result, "spectrum", cells_of(spectrum));
    }
}
