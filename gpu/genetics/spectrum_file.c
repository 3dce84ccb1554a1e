#include "gpu/genetics/spectrum_file.h"

#include "gpu/runtime/parallel_chunks.h"
#include "protocol/base/number.h"
#include "protocol/base/portable.h"

#include <inttypes.h>

enum {
    CHUNK_CELLS = 1 << 12
};

static int64_t end_of_chunk(const frequency_spectrum *spectrum, int64_t chunk)
{
    return lesser((chunk + 1) * CHUNK_CELLS, spectrum->sample->cells);
}

static void write_sites(void *context, int64_t chunk, FILE *text)
{
    const frequency_spectrum *const spectrum = context;
    for (int64_t cell = chunk * CHUNK_CELLS; cell < end_of_chunk(spectrum, chunk); cell++) {
        const double sites = spectrum->sites[cell];
        putc_unlocked(cell == 0 ? '\n' : ' ', text);
        if (spectrum_is_count(sites)) {
            fputs_unlocked(number_write_integer((int64_t)sites).text, text);
        } else {
            fputs_unlocked(number_write_real(sites).text, text);
        }
    }
}

static void write_mask(void *context, int64_t chunk, FILE *text)
{
    const frequency_spectrum *const spectrum = context;
    const sample_plan *const sample = spectrum->sample;
    int64_t copies[MAX_LIVING] = {0};
    spectrum_locate_cell(sample, chunk * CHUNK_CELLS, copies);
    for (int64_t cell = chunk * CHUNK_CELLS; cell < end_of_chunk(spectrum, chunk); cell++) {
        const bool is_masked = cell == 0 || cell == sample->cells - 1 ||
                               (spectrum->is_folded && spectrum_derived_excess(sample, copies) > 0);
        putc_unlocked(cell == 0 ? '\n' : ' ', text);
        putc_unlocked(is_masked ? '1' : '0', text);
        spectrum_next_cell(sample, copies);
    }
}

static bool write_line(frequency_spectrum spectrum, job_run *run, FILE *file, chunk_producer *write_chunk)
{
    return write_parallel_chunks(run, file, divide_up(spectrum.sample->cells, CHUNK_CELLS), write_chunk,
                                 &spectrum);
}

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
    if (!write_line(*spectrum, run, file, write_sites) || !write_line(*spectrum, run, file, write_mask)) {
        return false;
    }
    fputc('\n', file);
    return true;
}
