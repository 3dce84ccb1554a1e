/* Each record is merged with the list of all mutations, in chunks that are shared among cores. */
#include "gpu/kinds/population/trajectory_file.h"

#include "gpu/runtime/parallel_chunks.h"
#include "protocol/formats/npy.h"

#include <stdlib.h>

enum {
    CHUNK_VALUES = 1 << 15 /* more than a model has demes */
};

typedef struct {
    const population_spec *spec;
    const trajectories *records;
    int64_t chunk_rows;
    int64_t chunks_per_record;

    /* Every mutation that segregates at any record, in order of birth. */
    uint64_t *ids;
    uint32_t *fixed_by; /* the first recorded generation at which each is fixed, or 0 */
    int64_t count;
} trajectory_writer;

/* How many of these ascending ids are less than this one. */
static int64_t count_below(const uint64_t *ids, int64_t count, uint64_t id)
{
    int64_t first = 0;
    while (first < count) {
        const int64_t middle = (first + count) / 2;
        if (ids[middle] < id) {
            first = middle + 1;
        } else {
            count = middle;
        }
    }
    return first;
}

/*
 * A mutation never returns, so those that a snapshot adds were born after all in the snapshots before it.
 * Returns their number, and lists them unless `ids` is NULL.
 */
static int64_t list_mutations(const trajectories *records, uint64_t *ids)
{
    int64_t listed = 0;
    uint64_t next_id = 0;
    for (const snapshot *one = records->snapshots; one < records->snapshots + records->count; one++) {
        const host_pool *const present = &one->mutations;
        const int64_t old = count_below(present->ids, present->count, next_id);
        if (old == present->count) {
            continue;
        }
        if (ids != NULL) {
            memcpy(ids + listed, present->ids + old, (size_t)(present->count - old) * sizeof *ids);
        }
        listed += present->count - old;
        next_id = present->ids[present->count - 1] + 1;
    }
    return listed;
}

static bool build_index(trajectory_writer *self, job_run *run)
{
    const trajectories *const records = self->records;
    self->count = list_mutations(records, NULL);
    self->ids = run_allocate(run, self->count, sizeof *self->ids);
    self->fixed_by = run_allocate(run, self->count, sizeof *self->fixed_by);
    if (self->ids == NULL || self->fixed_by == NULL) {
        return false;
    }
    list_mutations(records, self->ids);
    for (const snapshot *one = records->snapshots; one < records->snapshots + records->count; one++) {
        for (int64_t i = 0; i < one->fixed_count; i++) {
            const int64_t row = count_below(self->ids, self->count, one->fixed_ids[i]);
            if (row < self->count && self->ids[row] == one->fixed_ids[i]) {
                self->fixed_by[row] = (uint32_t)one->generation;
            }
        }
    }
    return true;
}

static int compare_generations(const void *generation, const void *one)
{
    const int64_t difference = *(const int64_t *)generation - ((const snapshot *)one)->generation;
    return (difference > 0) - (difference < 0);
}

/* This and fill_segregating take the rows from `first` up to, but not including, `end`. */
static void fill_fixed(const trajectory_writer *self, const snapshot *one, int64_t first, int64_t end,
                       int32_t *values)
{
    const living_demes *const living = &one->mutations.living;
    for (int64_t row = first; row < end; row++, values += self->spec->model.graph.deme_count) {
        if (self->fixed_by[row] != 0 && self->fixed_by[row] <= one->generation) {
            for (int slot = 0; slot < living->count; slot++) {
                values[living->demes[slot]] = one->chromosomes[slot];
            }
        }
    }
}

static void fill_segregating(const trajectory_writer *self, const host_pool *present, int64_t first,
                             int64_t end, int32_t *values)
{
    const uint64_t last_id = self->ids[end - 1];
    int64_t row = first;
    for (int64_t rank = count_below(present->ids, present->count, self->ids[first]);
         rank < present->count && present->ids[rank] <= last_id; rank++) {
        while (self->ids[row] < present->ids[rank]) {
            row++;
        }
        int32_t *const by_deme = values + (row - first) * self->spec->model.graph.deme_count;
        for (int slot = 0; slot < present->living.count; slot++) {
            by_deme[present->living.demes[slot]] = host_pool_copies(present, rank, slot);
        }
    }
}

static void write_chunk(void *writer, int64_t chunk, FILE *bytes)
{
    const trajectory_writer *const self = writer;
    const snapshot *const one =
        bsearch(&self->spec->records[chunk / self->chunks_per_record], self->records->snapshots,
                (size_t)self->records->count, sizeof *one, compare_generations);
    const int64_t first = chunk % self->chunks_per_record * self->chunk_rows;
    const int64_t end = lesser(first + self->chunk_rows, self->count);
    int32_t values[CHUNK_VALUES];
    const size_t length = (size_t)((end - first) * self->spec->model.graph.deme_count) * sizeof *values;
    memset(values, 0, length);
    fill_fixed(self, one, first, end, values);
    fill_segregating(self, &one->mutations, first, end, values);
    fwrite(values, 1, length, bytes);
}

bool trajectory_file_write(const trajectories *records, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const int64_t demes = spec->model.graph.deme_count;
    FILE *const file = run_output(run, POPULATION_TRAJECTORIES_NPY);
    trajectory_writer self = {spec, records, .chunk_rows = CHUNK_VALUES / demes};
    bool is_written = file != NULL && build_index(&self, run);
    if (is_written) {
        const int64_t record_count = (int64_t)spec->record_count;
        npy_write_header(file, "<i4", (const int64_t[]){record_count, self.count, demes}, 3);
        self.chunks_per_record = divide_up(self.count, self.chunk_rows);
        is_written =
            write_parallel_chunks(run, file, record_count * self.chunks_per_record, write_chunk, &self);
    }
    run_free(run, self.ids);
    run_free(run, self.fixed_by);
    return is_written;
}
