/* `life` as a simulation. A step is one generation. */
#include "gpu/kinds/life/life.h"

#include "gpu/kinds/life/files.h"

#include <inttypes.h>

enum {
    MAX_RECORDS = 1024 /* in a slice */
};

typedef struct {
    life_world world;
    uint64_t every;

    /* What the last slice left for `record`. Populations are counted on the device, without waiting. */
    uint64_t *populations; /* NULL unless they are wanted */
    uint64_t recorded_at[MAX_RECORDS];
    size_t records;
    bool frame_is_due;
} life_state;

static void count_population(life_state *life, uint64_t generation)
{
    life->world.stepper->add_population(life_world_packed(&life->world), &life->populations[life->records]);
    life->recorded_at[life->records++] = generation;
}

static bool write_populations(life_state *life, job_run *run)
{
    uint64_t populations[MAX_RECORDS];
    const size_t bytes = life->records * sizeof *populations;
    FILE *const file = run_output(run, LIFE_POPULATION_CSV);
    if (file == NULL || !device_read(run->stream, populations, life->populations, bytes)) {
        return false;
    }
    for (size_t k = 0; k < life->records; k++) {
        fprintf(file, "%" PRIu64 ",%" PRIu64 "\n", life->recorded_at[k], populations[k]);
    }
    device_clear(run->stream, life->populations, bytes);
    life->records = 0;
    return true;
}

static bool start_populations(life_state *life, job_run *run)
{
    FILE *const file = run_output(run, LIFE_POPULATION_CSV);
    life->populations = device_allocate(run->stream, MAX_RECORDS * sizeof *life->populations);
    if (file == NULL || life->populations == NULL) {
        return false;
    }
    fputs("generation,population\n", file);
    count_population(life, 0);
    return write_populations(life, run);
}

static bool create(void *state, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    life_state *const life = state;
    run->steps = (uint64_t)spec->generations.value;
    run->work = (double)spec->width.value * (double)spec->height.value * (double)run->steps;
    run->work_unit = "cell updates";
    life->every = spec->every.origin != ABSENT ? (uint64_t)spec->every.value : run->steps;

    if (!life_world_create(&life->world, run)) {
        return false;
    }
    life_world_packed(&life->world);
    if (run_wants(run, LIFE_FRAMES_TXT) && run_output(run, LIFE_FRAMES_TXT) == NULL) {
        return false; /* opened now, since it must exist even with no frame */
    }
    return !run_wants(run, LIFE_POPULATION_CSV) || start_populations(life, run);
}

/* The next generation after `done` that an output has to see. */
static uint64_t next_stop(const life_state *life, const job_run *run, uint64_t done)
{
    if (run_wants(run, LIFE_FRAMES_TXT) && done == 0) {
        return 1;
    }
    if (!run_wants(run, LIFE_FRAMES_TXT) && !run_wants(run, LIFE_POPULATION_CSV)) {
        return run->steps;
    }
    const uint64_t multiple = (done / life->every + 1) * life->every;
    return multiple < run->steps ? multiple : run->steps;
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    life_state *const life = state;
    const life_stepper *const stepper = life->world.stepper;
    const uint64_t granularity = (uint64_t)stepper->granularity;
    const uint64_t limit = done + (quota > granularity ? quota / granularity * granularity : granularity);

    uint64_t reached = done;
    while (reached < limit && reached < run->steps && life->records < MAX_RECORDS && !life->frame_is_due) {
        const uint64_t stop = next_stop(life, run, reached);
        const uint64_t target = stop < limit ? stop : limit;
        stepper->advance(life_world_packed(&life->world), target - reached);
        reached = target;
        if (life->populations != NULL && (reached % life->every == 0 || reached == run->steps)) {
            count_population(life, reached);
        }
        life->frame_is_due = reached == stop && run_wants(run, LIFE_FRAMES_TXT);
    }
    return reached - done;
}

static bool record(void *state, job_run *run)
{
    life_state *const life = state;
    const bool frame_is_due = life->frame_is_due;
    life->frame_is_due = false;
    return (life->records == 0 || write_populations(life, run)) &&
           (!frame_is_due || life_write_text(&life->world, run, LIFE_FRAMES_TXT));
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    life_state *const life = state;
    return life_world_transfer(&life->world, run, saved);
}

static json_t *bounding_box(const life_stats *stats)
{
    if (stats->population == 0) {
        return json_null();
    }
    const json_int_t left = stats->left;
    const json_int_t top = stats->top;
    return json_pack("[I, I, I, I]", left, top, stats->right - left + 1, stats->bottom - top + 1);
}

static bool write_final_files(life_world *world, job_run *run, const life_stats *stats)
{
    return (!run_wants(run, LIFE_FINAL_PNG) || life_write_png(world, run)) &&
           (!run_wants(run, LIFE_FINAL_RLE) || life_write_rle(world, run, stats)) &&
           (!run_wants(run, LIFE_FINAL_NPY) || life_write_npy(world, run)) &&
           (!run_wants(run, LIFE_FINAL_TXT) || life_write_text(world, run, LIFE_FINAL_TXT));
}

static json_t *finish(void *state, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    life_state *const life = state;
    life_stats stats;
    if (!life_world_stats(&life->world, run, &stats) || !write_final_files(&life->world, run, &stats)) {
        return NULL;
    }
    json_t *const result = json_object();
    json_object_set_new(result, "width", json_integer(spec->width.value));
    json_object_set_new(result, "height", json_integer(spec->height.value));
    json_object_set_new(result, "rule", json_string(spec->rule_name.text));
    json_object_set_new(result, "generations", json_integer(spec->generations.value));
    json_object_set_new(result, "population", json_integer((json_int_t)stats.population));
    json_object_set_new(result, "bounding_box", bounding_box(&stats));
    json_object_set_new(result, "checksum", json_sprintf("%016" PRIx64, stats.checksum));
    return result;
}

static void destroy(void *state, job_run *run)
{
    life_state *const life = state;
    device_release(run->stream, life->populations);
    life_world_destroy(&life->world, run);
}

const simulation LIFE_SIMULATION = {
    .kind = &LIFE_KIND,
    .state_size = sizeof(life_state),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
