#include "gpu/kinds/life/advance.h"

#include "gpu/kinds/life/plane.h"

uint64_t life_world_round(const life_world *world, uint64_t generations)
{
    const uint64_t granularity = (uint64_t)world->stepper->granularity;
    return generations > granularity ? generations / granularity * granularity : granularity;
}

static void advance_counting(life_world *world, uint64_t generations, life_counting counting)
{
    const life_stepper *const stepper = world->stepper;
    life_board *const board = life_world_packed(world);
    const uint64_t since = world->generation % counting.every;
    if (counting.every <= (uint64_t)stepper->max_census_every) {
        board->census = (life_census){counting.populations, (int)counting.every, (int)since};
        stepper->advance(board, generations);
        board->census = (life_census){0};
        return;
    }
    for (uint64_t to_record = counting.every - since; to_record <= generations; to_record = counting.every) {
        stepper->advance(board, to_record);
        stepper->add_population(board, counting.populations++);
        generations -= to_record;
    }
    if (generations > 0) {
        stepper->advance(board, generations);
    }
}

bool life_world_advance(life_world *world, job_run *run, uint64_t generations, const life_counting *counting)
{
    if (world->is_plane) {
        const uint64_t worth_running = fewer(generations, (uint64_t)world->stepper->granularity);
        const bool was_sparse = world->board.is_sparse;
        if (world->safe_generations < worth_running && !life_plane_make_room(world, run)) {
            return false;
        }
        world->has_slowed = was_sparse && !world->board.is_sparse;
        if (world->has_slowed) {
            generations = worth_running;
        }
        if (generations > world->safe_generations) {
            generations = fewer(life_world_round(world, world->safe_generations), world->safe_generations);
        }
        world->safe_generations -= generations;
    }
    if (counting != NULL) {
        advance_counting(world, generations, *counting);
    } else {
        life_board *const board = life_world_packed(world);
        world->stepper->advance(board, generations);
    }
    world->generation += generations;
    return true;
}
