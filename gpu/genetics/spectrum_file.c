#include "gpu/genetics/spectrum_file.h"

#include "protocol/base/number.h"

#include <inttypes.h>
#include <math.h>

enum {
    CELLS_PER_CANCEL_CHECK = 1 << 18
};

bool spectrum_write(const frequency_spectrum *spectrum, job_run *run, int output)
{
    const sample_plan *const sample = spectrum->sample;
    FILE *const file = run_output(run, output);
    if (file == NULL) {
        return false;
    }
    for (int axis = 0; axis < sample->axis_count; axis++) {
        fprintf(file, "%" PRId64 " ", sample->axes[axis].chromosomes + 1);
    }
    fputs(spectrum->is_folded ? "folded" : "unfolded", file);
    for (int axis = 0; axis < sample->axis_count; axis++) {
        fprintf(file, " \"%s\"", spectrum_deme_name(spectrum, axis));
    }
    for (int64_t cell = 0; cell < sample->cells; cell++) {
        if (cell % CELLS_PER_CANCEL_CHECK == 0 && !run_keep_going(run)) {
            return false;
        }
        fputc(cell == 0 ? '\n' : ' ', file);
        if (spectrum->sites[cell] == floor(spectrum->sites[cell])) {
            fprintf(file, "%" PRId64, (int64_t)spectrum->sites[cell]);
        } else {
            fputs(number_write_real(spectrum->sites[cell]).text, file);
        }
    }
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0; cell < sample->cells; cell++) {
        const bool is_masked = cell == 0 || cell == sample->cells - 1 ||
                               (spectrum->is_folded && spectrum_derived_excess(sample, copies) > 0);
        fputc(cell == 0 ? '\n' : ' ', file);
        fputc(is_masked ? '1' : '0', file);
        spectrum_next_cell(sample, copies);
    }
    fputc('\n', file);
    return true;
}
