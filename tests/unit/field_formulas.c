/* A grid's formulas are hoisted and evaluated in groups. These compare that with the plain interpreter. */
#include "gpu/grid/hoisting.h"
#include "tests/unit/relax.h"

static const char *const COORDINATES[] = {"x", "y", "z", NULL};

/* Often in a single coordinate, or in none, so that there are parts to hoist. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as `depth`
static const char *random_formula(int depth, int first_leaf, int last_leaf)
{
    static const char *const LEAVES[] = {"x", "y", "z", "1.75"};
    if (depth == 0) {
        return LEAVES[random_between(first_leaf, last_leaf)];
    }
    if (random_between(0, 3) == 0) {
        first_leaf = last_leaf = (int)random_between(first_leaf, last_leaf);
    }
    const char *const a = random_formula(depth - 1, first_leaf, last_leaf);
    const char *const b = random_formula((int)random_between(0, depth - 1), first_leaf, last_leaf);
    switch (random_between(0, 6)) {
    case 0:
        return text_of("(%s+%s)", a, b);
    case 1:
        return text_of("(%s-%s)", a, b);
    case 2:
        return text_of("(%s*%s)", a, b);
    case 3:
        return text_of("(%s/(1+abs(%s)))", a, b);
    case 4:
        return text_of("max(%s,-%s)", a, b);
    case 5:
        return text_of("hypot(%s,%s,0.5)", a, b);
    default:
        return text_of("if(%s>1,sqrt(%s-1),%s)", b, b, a); /* the root is NaN where it is not taken */
    }
}

static formula tree_of(const char *text)
{
    formula tree;
    failure why;
    cr_assert(formula_parse(text, (formula_scope){.variables = COORDINATES}, &tree, &why), "%s", why.detail);
    return tree;
}

/* Cells are 1/16 long, so that their centres are exact. */
static void assert_plain_values(const char *text, grid_shape shape)
{
    const int *const cells = shape.cells;
    solve(text_of("'cells':[%d,%d,%d],'size':%.17g,'initial':'%s','method':'jacobi','iterations':0,"
                  "'files':['solution.npy']",
                  cells[0], cells[1], cells[2], cells[0] / 16.0, text));
    const double *const actual = solution();
    formula tree = tree_of(text);
    for (int64_t place = shape_cells(shape) - 1; place >= 0; place -= random_between(1, 80)) {
        const grid_cell cell = shape_cell_at(shape, place, false);
        const double at[] = {(cell.at[0] + 0.5) / 16, (cell.at[1] + 0.5) / 16, (cell.at[2] + 0.5) / 16};
        const double expected = formula_evaluate(&tree, at);
        if (actual[place] != expected) {
            cr_assert_fail("cell %d is %.17g, not %.17g, in %s", (int)place, actual[place], expected, text);
        }
    }
    formula_free(&tree);
}

DEVICE_TEST(field_formulas, have_the_values_of_the_plain_interpreter)
{
    for (int round = 0; round < 16; round++) {
        const int width = (int)(round % 4 == 0 ? random_between(64, 67) : random_between(1, 9));
        assert_plain_values(random_formula(5, 0, 3), shape_of(width, 65, round % 4 == 0 ? 66 : 3));
    }
}

DEVICE_TEST(field_formulas, may_have_more_parts_than_there_are_tables)
{
    const char *sum = "0";
    for (int term = 0; term < MAX_AXIS_TABLES; term++) {
        sum =
            text_of("%s+(%s-%d)*(%s+1)", sum, COORDINATES[term % AXES], term, COORDINATES[(term + 1) % AXES]);
    }
    assert_plain_values(sum, shape_of(67, 65, 66));
}

Test(field_formulas, hoist_the_largest_parts_where_that_pays)
{
    formula whole = tree_of("-2*pi^2*sin(pi*x)*sin(pi*y)+x*y");
    hoisted_formula large = hoist_invariants(&whole, shape_of(1000, 500, 1));
    assert_count(large.table_count, 2);
    assert_count(large.table_values, 1500);
    assert_count(large.rest.count, 7);

    hoisted_formula thin = hoist_invariants(&whole, shape_of(1000000, 2, 1));
    assert_count(thin.table_values, 2);
    hoisted_formula small = hoist_invariants(&whole, shape_of(300, 300, 1));
    assert_count(small.table_count, 0);

    formula_free(&small.rest);
    formula_free(&thin.rest);
    formula_free(&large.rest);
    formula_free(&whole);
}
