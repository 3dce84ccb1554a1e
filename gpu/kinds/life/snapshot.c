#include "gpu/kinds/life/snapshot.h"

#include "gpu/kinds/life/plane.h"

/* An empty extent is taken as one dead cell. */
static life_grid grid_of(const life_world *world, life_box extent, uint64_t *words)
{
    const int64_t width = greater(extent.width, 1);
    return (life_grid){words, divide_up(width, 64), width, greater(extent.height, 1),
                       world->board.grid.planes};
}

static size_t bytes_of(const life_world *world, life_box extent)
{
    const life_grid grid = grid_of(world, extent, NULL);
    return (size_t)life_grid_words(&grid) * sizeof *grid.words;
}

static life_region_task task_on(life_world *world, life_region_action action, life_box extent,
                                uint64_t *words)
{
    return (life_region_task){.action = action,
                              .grid = life_world_unpacked(world)->grid,
                              .left = extent.left - world->area.left,
                              .top = extent.top - world->area.top,
                              .region = grid_of(world, extent, words)};
}

bool life_world_hash(life_world *world, job_run *run, uint64_t salt, uint64_t *hash)
{
    life_box extent;
    if (!life_world_extent(world, run, &extent)) {
        return false;
    }
    life_region_task task = task_on(world, LIFE_HASH, extent, NULL);
    task.salt = splitmix64(salt);
    return life_world_do(world, run, &task, hash);
}

void life_snapshot_release(life_snapshot *snapshot, job_run *run)
{
    device_release(run->stream, snapshot->words);
    snapshot->words = NULL;
}

bool life_snapshot_take(life_snapshot *snapshot, life_world *world, job_run *run)
{
    life_snapshot_release(snapshot, run);
    if (!life_world_extent(world, run, &snapshot->extent)) {
        return false;
    }
    snapshot->generation = world->generation;
    snapshot->words = device_allocate(run->stream, bytes_of(world, snapshot->extent));
    const life_region_task task = task_on(world, LIFE_COPY, snapshot->extent, snapshot->words);
    return snapshot->words != NULL && life_world_do(world, run, &task, NULL);
}

bool life_snapshot_restore(const life_snapshot *snapshot, life_world *world, job_run *run)
{
    if (!life_world_clear(world, run, snapshot->extent)) {
        return false;
    }
    world->generation = snapshot->generation;
    const life_region_task task = {LIFE_COPY, grid_of(world, snapshot->extent, snapshot->words),
                                   .region = world->board.grid};
    return life_world_do(world, run, &task, NULL);
}

bool life_snapshot_compare(const life_snapshot *snapshot, life_world *world, job_run *run,
                           life_likeness *found)
{
    life_box now;
    if (!life_world_extent(world, run, &now)) {
        return false;
    }
    const life_box then = snapshot->extent;
    *found = (life_likeness){false, now.left - then.left, now.top - then.top};
    if (now.width != then.width || now.height != then.height) {
        return true;
    }
    const life_region_task task = task_on(world, LIFE_COMPARE, now, snapshot->words);
    uint64_t differing = 0;
    const bool is_compared = life_world_do(world, run, &task, &differing);
    found->is_equal = differing == 0;
    return is_compared;
}

bool life_snapshot_transfer(life_snapshot *snapshot, const life_world *world, job_run *run, checkpoint *saved)
{
    bool is_kept = snapshot->words != NULL;
    if (!checkpoint_host(saved, &is_kept, sizeof is_kept) ||
        !checkpoint_host(saved, &snapshot->extent, sizeof snapshot->extent) ||
        !checkpoint_host(saved, &snapshot->generation, sizeof snapshot->generation)) {
        return false;
    }
    if (!is_kept) {
        return true;
    }
    if (checkpoint_is_restoring(saved)) {
        snapshot->words = device_allocate(run->stream, bytes_of(world, snapshot->extent));
    }
    return snapshot->words != NULL &&
           checkpoint_device(saved, snapshot->words, bytes_of(world, snapshot->extent));
}
