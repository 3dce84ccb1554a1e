#include "gpu/kinds/life/records.h"

#include "gpu/kinds/life/files.h"
#include "gpu/kinds/life/plane.h"
#include "protocol/base/number.h"

#include <inttypes.h>

static const uint64_t NEVER = UINT64_C(1) << 63; /* an `every` with no multiple among the generations */

bool life_records_create(life_records *records, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    records->log.every = spec->every.origin != ABSENT ? (uint64_t)spec->every.value : NEVER;
    if (spec->boundary.value != LIFE_PLANE) {
        records->film.window = (life_box){0, 0, spec->width.value, spec->height.value};
    }
    if (run_wants(run, LIFE_FRAMES_TXT) && run_output(run, LIFE_FRAMES_TXT) == NULL) {
        return false; /* opened now, since it must exist even with no frame */
    }
    if (!run_wants(run, LIFE_POPULATION_CSV)) {
        return true;
    }
    FILE *const file = run_output(run, LIFE_POPULATION_CSV);
    if (file == NULL) {
        return false;
    }
    fputs("generation,population\n", file);
    records->log.populations = run_allocate(run, LIFE_MAX_RECORDS, sizeof *records->log.populations);
    return records->log.populations != NULL;
}

void life_records_destroy(life_records *records, job_run *run)
{
    run_free(run, records->log.populations);
}

static bool are_frames_wanted(const job_run *run)
{
    return run_wants(run, LIFE_FRAMES_TXT) || run_wants(run, LIFE_ANIMATION_GIF);
}

bool life_records_are_wanted(const job_run *run)
{
    return are_frames_wanted(run) || run_wants(run, LIFE_POPULATION_CSV);
}

uint64_t life_records_next_frame(const life_records *records, const job_run *run, uint64_t generation)
{
    if (run_wants(run, LIFE_FRAMES_TXT) && generation == 0) {
        return 1;
    }
    const uint64_t every = records->log.every;
    return are_frames_wanted(run) ? (generation / every + 1) * every : UINT64_MAX;
}

static bool is_record(const life_records *records, const life_evolution *evolution)
{
    return evolution->world.generation % records->log.every == 0 || life_evolution_has_ended(evolution);
}

/* With `until`, only the run can tell. */
static bool check_frames(const life_records *records, const life_evolution *evolution, job_run *run)
{
    const uint64_t known = evolution->next_check == 0 ? evolution->end : evolution->world.generation;
    return (known + records->log.every - 1) / records->log.every < LIFE_MAX_FRAMES ||
           fail(&run->why, FAIL_INVALID, "every",
                "animation.gif would have more than 10,000 frames, since the run takes at least %" PRIu64
                " generations; raise every",
                known);
}

bool life_records_survey(life_records *records, life_evolution *evolution, job_run *run)
{
    return !is_record(records, evolution) ||
           (check_frames(records, evolution, run) && life_film_widen(&records->film, &evolution->world, run));
}

static void write_population(FILE *file, uint64_t generation, uint64_t population)
{
    char row[2 * sizeof(integer_text)];
    char *end = stpcpy(row, number_write_integer((int64_t)generation).text);
    *end++ = ',';
    end = stpcpy(end, number_write_integer((int64_t)population).text);
    *end++ = '\n';
    fwrite_unlocked(row, 1, (size_t)(end - row), file);
}

/* The log has the multiples of `every`, but neither generation 0 nor a last one in between. */
static bool write_populations(life_log *log, life_evolution *evolution, job_run *run)
{
    FILE *const file = run_output(run, LIFE_POPULATION_CSV);
    if (file == NULL) {
        return false;
    }
    const uint64_t generation = evolution->world.generation;
    const uint64_t first = generation / log->every + 1 - log->count;
    for (uint64_t k = 0; k < log->count; k++) {
        write_population(file, (first + k) * log->every, log->populations[k]);
    }
    log->count = 0;

    if (generation == 0 || (life_evolution_has_ended(evolution) && generation % log->every != 0)) {
        life_stats stats;
        if (!life_world_stats(&evolution->world, run, false, &stats)) {
            return false;
        }
        write_population(file, generation, stats.population);
    }
    return true;
}

bool life_records_write(life_records *records, life_evolution *evolution, job_run *run)
{
    life_world *const world = &evolution->world;
    if (run_wants(run, LIFE_POPULATION_CSV) && !write_populations(&records->log, evolution, run)) {
        return false;
    }
    const bool is_due = is_record(records, evolution);
    if (run_wants(run, LIFE_ANIMATION_GIF) && is_due &&
        !(check_frames(records, evolution, run) && life_film_add_frame(&records->film, world, run))) {
        return false;
    }
    const bool is_text_due = world->generation == 1 || (is_due && world->generation > 0);
    return !run_wants(run, LIFE_FRAMES_TXT) || !is_text_due ||
           (life_world_crop(world, run) && life_write_text(world, run, LIFE_FRAMES_TXT));
}
