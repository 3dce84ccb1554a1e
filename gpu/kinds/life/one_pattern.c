/*
 * A job of one pattern or soup. A step is one generation.
 *
 * Files can only be appended to, so what they depend on is found first, in passes of their own. Those pass
 * through the same generations, since the run is deterministic.
 */
#include "gpu/kinds/life/advance.h"
#include "gpu/kinds/life/files.h"
#include "gpu/kinds/life/modes.h"
#include "gpu/kinds/life/plane.h"
#include "gpu/kinds/life/records.h"

#include <inttypes.h>

typedef enum {
    SEARCHING, /* for the generation at which it repeats */
    SURVEYING, /* for the window that holds every frame of a film on the plane */
    RECORDING
} pass;

typedef struct {
    life_evolution evolution;
    life_records records;
    pass pass;
    uint64_t done; /* steps, in all passes */
} pattern_job;

/* Goes on to each later pass that the files need, as soon as the one before it is over. */
static bool take_records(pattern_job *job, job_run *run)
{
    life_evolution *const evolution = &job->evolution;
    life_world *const world = &evolution->world;
    if (life_evolution_is_searching(evolution)) {
        return true;
    }
    if (job->pass == SEARCHING) {
        job->pass = world->is_plane && run_wants(run, LIFE_ANIMATION_GIF) ? SURVEYING : RECORDING;
        if (life_records_are_wanted(run) && world->generation > 0 && !life_world_start(world, run)) {
            return false;
        }
    }
    if (job->pass == SURVEYING) {
        if (!life_records_survey(&job->records, evolution, run)) {
            return false;
        }
        if (!life_evolution_has_ended(evolution)) {
            return true;
        }
        job->pass = RECORDING;
        if (!life_world_start(world, run)) {
            return false;
        }
    }
    return life_records_write(&job->records, evolution, run);
}

static bool record(void *state, job_run *run)
{
    pattern_job *const job = state;
    if (!take_records(job, run)) {
        return false;
    }
    const uint64_t left = life_evolution_steps_left(&job->evolution, run, job->done);
    const uint64_t in_later_pass = job->pass == SURVEYING ? job->evolution.world.generation + left : 0;
    run->steps = job->done + fewer(left + in_later_pass, UINT64_C(1) << 62);
    return true;
}

static bool create(void *state, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    pattern_job *const job = state;
    if (!life_evolution_create(&job->evolution, run) || !life_records_create(&job->records, run) ||
        !life_evolution_start(&job->evolution, run, spec->seed.value) || !record(job, run)) {
        return false;
    }
    life_world_packed(&job->evolution.world);
    return true;
}

static double cells_of(life_box box)
{
    return (double)box.width * (double)box.height;
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    pattern_job *const job = state;
    life_evolution *const evolution = &job->evolution;
    const life_world *const world = &evolution->world;
    const bool is_searching = job->pass == SEARCHING;
    life_log *const log =
        job->pass == RECORDING && job->records.log.populations != NULL ? &job->records.log : NULL;
    const uint64_t to_frame =
        is_searching ? UINT64_MAX
                     : life_records_next_frame(&job->records, run, world->generation) - world->generation;
    const uint64_t allowed = fewer(life_world_round(world, world->has_slowed ? 1 : quota), to_frame);

    /* The quota was sized for the grid as it is, so the slice ends if that doubles or fills up. */
    const double max_cells = 2 * cells_of(world->area);
    uint64_t spent = 0;
    while (life_evolution_step(evolution, run, allowed - spent, log, &spent)) {
        const bool is_pass_over =
            is_searching ? !life_evolution_is_searching(evolution) : life_evolution_has_ended(evolution);
        if (is_pass_over || spent >= allowed || (log != NULL && log->count == LIFE_MAX_RECORDS) ||
            cells_of(world->area) > max_cells || world->has_slowed) {
            break;
        }
    }
    job->done = done + spent;
    return spent;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    pattern_job *const job = state;
    return checkpoint_host(saved, &job->pass, sizeof job->pass) &&
           checkpoint_host(saved, &job->records.film, sizeof job->records.film) &&
           life_evolution_transfer(&job->evolution, run, saved);
}

/* On the plane, only the last box can tell whether final.rle is too large to be written unasked. */
static bool wants_rle(const life_world *world, job_run *run)
{
    if (!run_wants(run, LIFE_FINAL_RLE)) {
        return false;
    }
    if (cells_of(world->area) <= LIFE_MAX_USUAL_RLE_CELLS ||
        output_is_listed(&run->spec->files, "final.rle")) {
        return true;
    }
    run_warn(run, "file_skipped",
             "final.rle is left out, since the last box has over 2^24 cells; name it in files to have it");
    return false;
}

static bool write_final_files(pattern_job *job, job_run *run, const life_stats *stats)
{
    life_world *const world = &job->evolution.world;
    return (!run_wants(run, LIFE_FINAL_PNG) || life_write_png(world, run)) &&
           (!wants_rle(world, run) || life_write_rle(world, run, stats)) &&
           (!run_wants(run, LIFE_FINAL_NPY) || life_write_npy(world, run)) &&
           (!run_wants(run, LIFE_FINAL_TXT) || life_write_text(world, run, LIFE_FINAL_TXT)) &&
           (!run_wants(run, LIFE_ANIMATION_GIF) || life_film_write(&job->records.film, run));
}

/* On the plane it is an estimate, for a box that grows evenly from the first to the last. */
static double work_of(const life_spec *spec, const life_world *world)
{
    const life_box first = {.width = spec->width.value, .height = spec->height.value};
    const life_box last = world->area;
    const life_box twice_middle = {.width = first.width + last.width, .height = first.height + last.height};
    const double mean_cells =
        world->is_plane ? (cells_of(first) + cells_of(twice_middle) + cells_of(last)) / 6 : cells_of(last);
    return mean_cells * (double)world->generation;
}

static json_t *box_to_json(life_box box)
{
    if (box.width == 0) {
        return json_null();
    }
    return json_pack("[I, I, I, I]", (json_int_t)box.left, (json_int_t)box.top, (json_int_t)box.width,
                     (json_int_t)box.height);
}

static void add_fate(json_t *result, const life_spec *spec, const life_fate *fate)
{
    const bool is_settled = fate->period != 0;
    const bool has_displacement =
        is_settled && spec->boundary.value == LIFE_PLANE && life_runs_until(spec, LIFE_UNTIL_REPEAT);
    json_object_set_new(result, "settled", json_boolean(is_settled));
    json_object_set_new(result, "lifespan",
                        is_settled ? json_integer((json_int_t)fate->lifespan) : json_null());
    json_object_set_new(result, "period", is_settled ? json_integer((json_int_t)fate->period) : json_null());
    json_object_set_new(result, "displacement",
                        has_displacement ? json_pack("[I, I]", (json_int_t)fate->dx, (json_int_t)fate->dy)
                                         : json_null());
}

static json_t *finish(void *state, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    pattern_job *const job = state;
    life_world *const world = &job->evolution.world;
    life_stats stats;
    if (!life_world_crop(world, run) || !life_world_stats(world, run, true, &stats) ||
        !write_final_files(job, run, &stats)) {
        return NULL;
    }
    run->work = work_of(spec, world);
    json_t *const result = json_object();
    json_object_set_new(result, "width", json_integer(world->area.width));
    json_object_set_new(result, "height", json_integer(world->area.height));
    json_object_set_new(result, "rule", json_string(spec->rule_name.text));
    json_object_set_new(result, "generations", json_integer((json_int_t)world->generation));
    json_object_set_new(result, "population", json_integer((json_int_t)stats.population));
    json_object_set_new(result, "bounding_box", box_to_json(life_bounding_box(world, &stats)));
    json_object_set_new(result, "checksum", json_sprintf("%016" PRIx64, stats.checksum));
    if (spec->until.origin != ABSENT) {
        add_fate(result, spec, &job->evolution.fate);
    }
    return result;
}

static void destroy(void *state, job_run *run)
{
    pattern_job *const job = state;
    life_records_destroy(&job->records, run);
    life_evolution_destroy(&job->evolution, run);
}

const simulation LIFE_ONE_PATTERN = {
    .state_size = sizeof(pattern_job),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
