/* A board on whichever back end runs the job: its memory, its layouts, and what is measured of it. */
#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/runtime/simulation.h"
#include "protocol/kinds/life/spec.h"

typedef struct {
    life_board board;
    life_board transposed; /* what a narrow board is advanced on; else its words are NULL */
    const life_backend *backend;
    const life_stepper *stepper;
    bool packed;
    life_kernel asked_kernel; /* of the compiler; the board's module, if it has one, is for this */
    uint64_t *memory[3];
    life_stats *totals; /* on the device, for whatever is being added up */

    uint64_t seed; /* of a soup */
    uint64_t generation;
    life_box area; /* that the grid covers: from (0, 0), or anywhere on the plane. If empty, the grid is one
                      cell */
    bool is_plane;
    uint64_t safe_generations; /* on the plane, for which no cell can reach an edge */
    bool has_slowed; /* the last advance found the plane no longer sparse, so earlier quotas are too large */
} life_world;

/* It has no board yet. Call life_world_destroy afterwards, whether or not it succeeds. */
bool life_world_create(life_world *world, job_run *run);
void life_world_destroy(life_world *world, job_run *run);

/* Makes generation 0, from the job's pattern or the world's seed. */
bool life_world_start(life_world *world, job_run *run);

/* Each replaces the board by one that covers this area: an empty one, or one with the cells that lie there.
 */
bool life_world_clear(life_world *world, job_run *run, life_box area);
bool life_world_move(life_world *world, job_run *run, life_box area);

/* Each converts the board if need be: to the stepper's layout, or to the stored one that all else reads. */
life_board *life_world_packed(life_world *world);
const life_board *life_world_unpacked(life_world *world);

/* Its positions are in the grid. */
bool life_world_stats(life_world *world, job_run *run, bool with_checksum, life_stats *stats);

/* In the world's coordinates. With no cells it is all zeros. */
life_box life_bounding_box(const life_world *world, const life_stats *stats);

/* `sum` may be NULL, and then nothing waits for the device. */
bool life_world_do(const life_world *world, job_run *run, const life_region_task *task, uint64_t *sum);

/* The soup with this seed, at the spec's density. */
life_soup life_soup_of(const life_spec *spec, uint64_t seed);
