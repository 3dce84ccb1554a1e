/* The transfers between grids, and the ghost cells, each by itself. */
#include "gpu/kinds/relax/backend.h"
#include "gpu/kinds/relax/ops/sample.h"
#include "gpu/kinds/relax/ops/tasks.h"
#include "tests/unit/relax.h"

static relax_level flat_level(int nx, int ny, wall_type all)
{
    return (relax_level){shape_of(nx, ny, 1), .walls = {{all, all}, {all, all}}, .coupling = {1, 1, 0}};
}

static grid_shape halved(const relax_level *fine)
{
    const int *const cells = fine->shape.cells;
    return shape_of((cells[0] + 1) / 2, (cells[1] + 1) / 2, (cells[2] + 1) / 2);
}

static const double *result_of(relax_task task)
{
    task.to = kept(must_allocate((size_t)shape_values(task.range) * sizeof(double)));
    RELAX_ON_CPU_fp64.run(&(device_stream){.processors = 1}, &task);
    return task.to;
}

static const double *restricted(const relax_level *fine, const double *field)
{
    return result_of(task_restrict(fine, halved(fine), NULL, (double *)field));
}

static const double *prolonged(const relax_level *fine, const double *coarse)
{
    return result_of(task_prolong(fine, halved(fine), NULL, NULL, coarse));
}

Test(relax_cells, restriction_is_the_mean_of_the_children)
{
    const double field[] = {1, 2, 4, 8, 16, 32, 64, 128};
    const relax_level flat = flat_level(4, 2, WALL_NEUMANN);
    assert_near(restricted(&flat, field)[0], (1 + 2 + 16 + 32) / 4.0, 0);
    assert_near(restricted(&flat, field)[1], (4 + 8 + 64 + 128) / 4.0, 0);

    const relax_level cube = {shape_of(2, 2, 2), .coupling = {1, 1, 1}};
    assert_near(restricted(&cube, field)[0], 255 / 8.0, 0);
}

Test(relax_cells, restriction_of_an_odd_side_shares_out_the_cells_by_overlap)
{
    const double field[] = {1, 10, 100, 1000, 10000};
    const relax_level row = flat_level(5, 1, WALL_NEUMANN);
    const double expected[] = {(3 * 1 + 2 * 10) / 5.0, (10 + 3 * 100 + 1000) / 5.0,
                               (2 * 1000 + 3 * 10000) / 5.0};
    for (int x = 0; x < 3; x++) {
        assert_near(restricted(&row, field)[x], expected[x], 1e-12);
    }
}

Test(relax_cells, restriction_keeps_a_sources_moment_about_a_dirichlet_wall)
{
    const relax_level row = flat_level(8, 1, WALL_DIRICHLET);
    const double *const coarse = restricted(&row, (const double[]){1, 10, 0, 0, 0, 0, 1000, 100});
    const double coarse_width = 2;
    const double coarse_centre = 1;
    assert_near(coarse[0] * coarse_width * coarse_centre, 1 * 0.5 + 10 * 1.5, 0);
    assert_near(coarse[3] * coarse_width * coarse_centre, 100 * 0.5 + 1000 * 1.5, 0);
}

Test(relax_cells, prolongation_weighs_nine_three_three_one)
{
    const double spike[] = {0, 0, 0, 0, 16, 0, 0, 0, 0};
    const double along[] = {0, 1, 3, 3, 1, 0};
    const relax_level fine = flat_level(6, 6, WALL_NEUMANN);
    for (int y = 0; y < 6; y++) {
        for (int x = 0; x < 6; x++) {
            assert_near(prolonged(&fine, spike)[6 * y + x], along[x] * along[y], 0);
        }
    }
}

Test(relax_cells, prolongation_uses_each_walls_ghost)
{
    const double coarse[] = {8, 100, 40};
    const double expected[][2] = {
        [WALL_NEUMANN] = {8, 40}, [WALL_DIRICHLET] = {4, 20}, [WALL_PERIODIC] = {16, 32}};
    for (wall_type wall = WALL_NEUMANN; wall <= WALL_PERIODIC; wall++) {
        const relax_level fine = flat_level(6, 1, wall);
        assert_near(prolonged(&fine, coarse)[0], expected[wall][0], 0);
        assert_near(prolonged(&fine, coarse)[5], expected[wall][1], 0);
    }
}

Test(relax_cells, prolongation_onto_an_odd_side_keeps_a_straight_line)
{
    const double centres[] = {1 / 8.0, 3 / 8.0, 5 / 8.0, 7 / 8.0};
    const relax_level fine = flat_level(7, 1, WALL_DIRICHLET);
    for (int x = 0; x < 6; x++) {
        assert_near(prolonged(&fine, centres)[x], (x + 0.5) / 7, 1e-15);
    }
}

Test(relax_cells, each_wall_has_its_ghost)
{
    const double field[] = {1, 2, 4, 8, 16, 32, 64, 128};
    double data[] = {1000, 1000, 1000, 1000};
    for (int wall = 0; wall < 2 * AXES; wall++) {
        const int axis = wall / 2;
        const int side = wall % 2;
        relax_level cube = {shape_of(2, 2, 2), .coupling = {1, 1, 1}};
        wall_data walls = {.spacing = {0.5, 0.25, 0.125}};
        walls.values[axis][side] = data;
        grid_cell ghost = {{0, 0, 0}};
        ghost.at[axis] = side == 0 ? -1 : 2;
        const double own = field[side << axis];

        assert_near(value_or_ghost(&cube, field, &walls, ghost, 0), own + 1000 * walls.spacing[axis], 0);
        cube.walls[axis][side] = WALL_DIRICHLET;
        assert_near(value_or_ghost(&cube, field, &walls, ghost, 0), 2000 - own, 0);
        cube.walls[axis][0] = cube.walls[axis][1] = WALL_PERIODIC;
        assert_near(value_or_ghost(&cube, field, &walls, ghost, 0), field[!side << axis], 0);
    }
}

DEVICE_TEST(relax_cells, probes_are_exact_for_a_linear_field_even_in_corners)
{
    const json_t *const result =
        solve("'cells':[5,4,3],'size':[2,1,1],'initial':'x+10*y+100*z','iterations':0,'boundary':{'all':"
              "{'dirichlet':'x+10*y+100*z'},'left':{'neumann':-1},'front':{'neumann':100}},"
              "'probes':[[0,0,0],[2,1,1],[1.9,0.05,0.5],[0.7,0.3,0.6]]");
    const double expected[] = {0, 112, 52.4, 63.7};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_near(number_at(result, text_of("probes.%zu", i)), expected[i], 1e-12);
    }
}

DEVICE_TEST(relax_cells, a_probe_on_a_dirichlet_wall_reads_that_wall_even_beside_another)
{
    const json_t *const result = solve(
        "'cells':8,'boundary':{'all':{'dirichlet':0},'left':{'dirichlet':100}},'probes':[[0,0.99],[0.01,1]]");
    assert_near(number_at(result, "probes.0"), 100, 1e-12);
    assert_near(number_at(result, "probes.1"), 0, 1e-12);
}

DEVICE_TEST(relax_cells, a_nearest_probe_on_a_face_takes_the_upper_cell)
{
    const json_t *const result = solve(
        "'cells':[10,1],'origin':[0.7,0],'initial':'floor(10*x)','iterations':0,'interpolation':'nearest',"
        "'probes':[[0.7,0],[0.8,0],[1.0,0.1],[1.299,0],[1.7,0.1]]");
    assert_json(at(result, "probes"), "[7.0,8.0,10.0,12.0,16.0]");
}
