#include "gpu/kinds/life/plane.h"

enum {
    MIN_MARGIN_GENERATIONS = 4,
    SPARSE_MARGIN = 256,       /* since empty cells then cost little */
    SIDE_PER_MARGIN = 32,      /* a large pattern gets a margin in proportion, and so is moved less often */
    MAX_MARGIN_CELLS = 1 << 26 /* along two sides, so that a long line does not become a broad band */
};

bool life_world_extent(life_world *world, job_run *run, life_box *extent)
{
    *extent = world->area;
    if (!world->is_plane) {
        return true;
    }
    life_stats stats;
    if (!life_world_stats(world, run, false, &stats)) {
        return false;
    }
    *extent = life_bounding_box(world, &stats);
    return true;
}

bool life_world_crop(life_world *world, job_run *run)
{
    life_box box;
    return !world->is_plane || (life_world_extent(world, run, &box) && life_world_move(world, run, box));
}

static int64_t margin_for(const life_world *world, life_box box, int range)
{
    const int64_t wanted = world->board.is_sparse ? SPARSE_MARGIN : world->backend->plane_margin;
    const int64_t usual = lesser(wanted, MAX_MARGIN_CELLS / (box.width + box.height));
    const int64_t in_proportion = lesser(box.width, box.height) / SIDE_PER_MARGIN;
    return greater(greater(usual, in_proportion), (int64_t)MIN_MARGIN_GENERATIONS * range);
}

bool life_plane_make_room(life_world *world, job_run *run)
{
    life_stats stats;
    if (!life_world_stats(world, run, false, &stats)) {
        return false;
    }
    const life_box box = life_bounding_box(world, &stats);
    if (box.width == 0) {
        world->safe_generations = UINT64_MAX;
        return true;
    }
    life_board *const board = &world->board;
    const bool was_sparse = board->is_sparse;
    board->is_sparse = world->backend->is_sparse(board, box, stats.population);

    const life_spec *const spec = run->spec->own;
    const int range = spec->transitions.range;
    const int64_t margin = margin_for(world, box, range);
    const life_box area = world->area;
    const int64_t left = box.left - area.left;
    const int64_t top = box.top - area.top;
    const int64_t right = area.width - box.width - left;
    const int64_t bottom = area.height - box.height - top;

    int64_t narrowest = lesser(lesser(left, right), lesser(top, bottom));
    if (narrowest < margin / 2 || greater(left + right, top + bottom) > 4 * margin ||
        board->is_sparse != was_sparse) {
        const life_box wider = {box.left - margin, box.top - margin, box.width + 2 * margin,
                                box.height + 2 * margin};
        if (greater(wider.width, wider.height) > LIFE_MAX_SIDE) {
            return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL, "the pattern has grown past %d cells a side",
                        LIFE_MAX_SIDE);
        }
        if (!life_world_move(world, run, wider)) {
            return false;
        }
        narrowest = margin;
    }
    world->safe_generations = (uint64_t)(narrowest / range);
    return true;
}
