#include "gpu/genetics/spectrum.h"

const char *spectrum_deme_name(const frequency_spectrum *spectrum, int axis)
{
    return spectrum->sample->axes[axis].name;
}

void spectrum_locate_cell(const sample_plan *sample, int64_t cell, int64_t *copies)
{
    for (int axis = sample->axis_count - 1; axis >= 0; axis--) {
        const int64_t side = sample->axes[axis].chromosomes + 1;
        copies[axis] = cell % side;
        cell /= side;
    }
}

void spectrum_fold(frequency_spectrum *spectrum)
{
    const sample_plan *const sample = spectrum->sample;
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0, mirror = sample->cells - 1; cell < mirror; cell++, mirror--) {
        const double both = spectrum->sites[cell] + spectrum->sites[mirror];
        const int64_t excess = spectrum_derived_excess(sample, copies);
        const double kept = excess == 0 ? both / 2 : both;
        spectrum->sites[cell] = excess <= 0 ? kept : 0;
        spectrum->sites[mirror] = excess >= 0 ? kept : 0;
        spectrum_next_cell(sample, copies);
    }
    spectrum->is_folded = true;
}
