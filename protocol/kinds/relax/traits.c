#include "protocol/kinds/relax/traits.h"

#include <math.h>

const relax_region *relax_region_at(const relax_spec *spec, size_t index)
{
    return (const relax_region *)spec->fixed.items + index;
}

bool relax_is_axisymmetric(const relax_spec *spec)
{
    return spec->geometry.value == RELAX_AXISYMMETRIC;
}

bool relax_wall_is_axis(const relax_spec *spec, int axis, int side)
{
    return relax_is_axisymmetric(spec) && spec->grid.box.origin[1] == 0 && axis == 1 && side == 0;
}

const grid_field *relax_wall_values(const relax_spec *spec, int axis, int side)
{
    const bool is_inlet = spec->through.origin != ABSENT && axis == spec->through.value && side == 0;
    return is_inlet ? &spec->inlet : grid_boundary_values(&spec->boundary, axis, side);
}

static int count_held_walls(const relax_spec *spec, bool with_film)
{
    int count = 0;
    for (int wall = 0; wall < 2 * spec->grid.box.dimensions; wall++) {
        const bool has_film = grid_boundary_film(&spec->boundary, wall / 2, wall % 2) != NULL;
        count += spec->grid.box.walls[wall / 2][wall % 2] == WALL_DIRICHLET && has_film == with_film;
    }
    return count;
}

bool relax_has_robin_wall(const relax_spec *spec)
{
    return count_held_walls(spec, true) > 0;
}

bool relax_has_fixed_wall(const relax_spec *spec)
{
    return count_held_walls(spec, false) > 0;
}

bool relax_has_shapes(const relax_spec *spec)
{
    return spec->fixed.count > 0 || relax_has_robin_wall(spec) || relax_is_axisymmetric(spec);
}

bool relax_needs_faces(const relax_spec *spec)
{
    const grid_field *const alpha = &spec->fields[FIELD_ALPHA];
    return !grid_field_is_uniform(alpha) || alpha->typical == 0 || relax_has_shapes(spec);
}

bool relax_keeps_alpha_by_cell(const relax_spec *spec)
{
    return spec->grid.box.dimensions == 3 && grid_field_is_by_cell(&spec->fields[FIELD_ALPHA]) &&
           spec->method.value == RELAX_MULTIGRID && !relax_has_shapes(spec);
}

bool relax_is_uniform(const relax_spec *spec)
{
    return !relax_needs_faces(spec) && grid_field_is_uniform(&spec->fields[FIELD_LAMBDA]);
}

bool relax_has_tolerance(const relax_spec *spec)
{
    return spec->tolerance.origin != ABSENT;
}

bool relax_refuse_empty_region(const relax_spec *spec, size_t index, failure *why)
{
    return fail(why, FAIL_INVALID, "fixed",
                "%s holds no cell: its `where` is 0 at every centre, or later regions cover it",
                relax_region_at(spec, index)->given.key);
}

bool relax_refuse_for_sweeps(const relax_spec *spec, const char *key, const char *what, failure *why)
{
    return fail(why, FAIL_UNSUPPORTED, key, "%s does not take %s; use the method multigrid",
                spec->method.value == RELAX_JACOBI ? "jacobi" : "sor", what);
}

double relax_optimal_omega(double gap)
{
    return 2 / (1 + sqrt(gap * (2 - gap)));
}
