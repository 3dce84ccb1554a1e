#include "gpu/kinds/evolve/records.h"

#include "gpu/kinds/evolve/files.h"
#include "gpu/kinds/evolve/observe.h"
#include "protocol/base/number.h"
#include "protocol/formats/csv.h"
#include "protocol/kinds/evolve/traits.h"

#include <inttypes.h>

static bool write_header(const evolve_world *world)
{
    const evolve_spec *const spec = world->spec;
    FILE *const file = run_output(world->run, EVOLVE_SERIES_CSV);
    if (file == NULL) {
        return false;
    }
    fputs("step,time", file);
    for (int field = 0; field < spec->field_count; field++) {
        const char *const name = spec->names[field];
        fprintf(file, ",%s.mean,%s.min,%s.max", name, name, name);
    }
    for (size_t measure = 0; measure < spec->measure.count; measure++) {
        fputc(',', file);
        csv_write_text(file, spec->measure.names[measure]);
    }
    fputc('\n', file);
    return true;
}

/* One that is not finite is left empty, and -0 becomes 0. */
static void write_number(FILE *file, double number)
{
    fputc(',', file);
    if (isfinite(number)) {
        fputs(number_write_real(number + 0.0).text, file);
    }
}

static void write_row(FILE *file, const evolve_world *world, uint64_t step, const value_summary *observation)
{
    fprintf(file, "%" PRIu64, step);
    write_number(file, world_time(world, step));
    for (int field = 0; field < world->model.field_count; field++) {
        write_number(file, mean_of(world, &observation[field]));
        write_number(file, observation[field].min);
        write_number(file, observation[field].max);
    }
    for (int index = world->model.field_count; index < observation_length(world); index++) {
        write_number(file, observation[index].sum * evolve_cell_volume(world->spec));
    }
    fputc('\n', file);
}

static bool write_frames(evolve_records *records, evolve_world *world, const value_summary *observation)
{
    const int shown = world->spec->shown;
    const value_range range = {observation[shown].min, observation[shown].max};
    records->range =
        (value_range){fmin(records->range.lowest, range.lowest), fmax(records->range.highest, range.highest)};
    return (!run_wants(world->run, EVOLVE_FRAMES_NPY) || add_to_stack(world, EVOLVE_FRAMES_NPY, shown)) &&
           (!run_wants(world->run, EVOLVE_ANIMATION_GIF) || keep_frame(world, range));
}

bool records_write(evolve_records *records, evolve_world *world)
{
    job_run *const run = world->run;
    const int64_t count = records->waiting;
    const int64_t length = observation_length(world);
    records->waiting = 0;
    if (count == 0) {
        return true;
    }
    if (!device_read(run->stream, records->on_host, records->observations,
                     (size_t)(count * length) * sizeof(value_summary))) {
        return false;
    }
    if (run_wants(run, EVOLVE_SERIES_CSV)) {
        FILE *const file = run_output(run, EVOLVE_SERIES_CSV);
        if (file == NULL) {
            return false;
        }
        for (int64_t k = 0; k < count; k++) {
            write_row(file, world, records->steps[k], records->on_host + k * length);
        }
    }
    return !records->have_frames || write_frames(records, world, records->on_host);
}

uint64_t records_next_step(const evolve_records *records, const evolve_world *world)
{
    const uint64_t interval = world->model.steps_between_records;
    const uint64_t multiple = (world->task.step / interval + 1) * interval;
    return records->are_wanted && multiple < world->model.steps ? multiple : world->model.steps;
}

bool records_take(evolve_records *records, evolve_world *world)
{
    const uint64_t step = world->task.step;
    if (!records->are_wanted ||
        (step % world->model.steps_between_records != 0 && step != world->model.steps)) {
        return true;
    }
    world_observe(world, records->observations + (int64_t)records->waiting * observation_length(world));
    records->steps[records->waiting++] = step;
    return !records->have_frames && records->waiting < MAX_WAITING_RECORDS;
}

bool records_create(evolve_records *records, evolve_world *world)
{
    job_run *const run = world->run;
    records->have_frames = run_wants(run, EVOLVE_FRAMES_NPY) || run_wants(run, EVOLVE_ANIMATION_GIF);
    records->are_wanted = records->have_frames || run_wants(run, EVOLVE_SERIES_CSV);
    records->range = (value_range){INFINITY, -INFINITY};
    if (!records->are_wanted) {
        return true;
    }
    const int64_t record_count = evolve_record_count(world->spec);
    const int64_t summaries = lesser(record_count, MAX_WAITING_RECORDS) * observation_length(world);
    records->observations = device_allocate(run->stream, (size_t)summaries * sizeof(value_summary));
    records->on_host = run_allocate(run, summaries, sizeof(value_summary));
    if (records->observations == NULL || records->on_host == NULL ||
        (run_wants(run, EVOLVE_SERIES_CSV) && !write_header(world)) ||
        (run_wants(run, EVOLVE_FRAMES_NPY) && !begin_stack(world, EVOLVE_FRAMES_NPY, record_count))) {
        return false;
    }
    records_take(records, world);
    return world_check_steps(world) && records_write(records, world);
}

void records_destroy(evolve_records *records, job_run *run)
{
    device_release(run->stream, records->observations);
    run_free(run, records->on_host);
}
