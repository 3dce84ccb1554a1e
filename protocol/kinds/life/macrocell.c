/*
 * Golly's macrocell format: a quadtree whose equal branches are written once, a node a line, the root last.
 * A short file can hold 2^100 cells. So each node gets its extent from its children's as it is read, and the
 * tree is expanded only to paint it, when the extent is known to fit a grid.
 */
#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/kinds/life/formats.h"
#include "protocol/kinds/life/rule.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUADRANTS = 4, /* north-west, north-east, south-west, south-east */
    LEAF_LEVEL = 3,
    LEAF_SIDE = 1 << LEAF_LEVEL,
    MAX_NODES = 1 << 21
};

/* A square of side 2^level. */
typedef struct {
    union {
        uint32_t quadrants[QUADRANTS]; /* nodes by their number from 1, or 0 if empty; at level 1, states */
        uint8_t rows[LEAF_SIDE];       /* of a leaf, a bit a cell */
    };
    life_extent cells;
    uint32_t highest_state_line;
    uint8_t highest_state;
    uint8_t level;
    bool is_leaf;
    bool has_parent;
} node;

typedef struct {
    life_reader *reader;
    node *nodes; /* node 0 is empty */
    uint32_t count;
    uint32_t capacity;
} quadtree;

static void add_cells(node *square, const node *part, int64_t x, int64_t y)
{
    const life_extent *const inner = &part->cells;
    const life_extent cells = {x + inner->left, y + inner->top, x + inner->right, y + inner->bottom};
    if (part->highest_state > 0) {
        square->cells = square->highest_state > 0 ? life_extent_union(square->cells, cells) : cells;
    }
    if (part->highest_state > square->highest_state) {
        square->highest_state = part->highest_state;
        square->highest_state_line = part->highest_state_line;
    }
}

static node one_cell(const quadtree *tree, int64_t state)
{
    return (node){.highest_state = (uint8_t)state, .highest_state_line = (uint32_t)tree->reader->in.line};
}

static bool read_leaf(const quadtree *tree, const char *line, node *leaf)
{
    *leaf = (node){.level = LEAF_LEVEL, .is_leaf = true};
    const node alive = one_cell(tree, 1);
    source *const in = &tree->reader->in;
    const size_t length = strlen(line);
    if (line[length - 1] != '$' && in->next + length == in->end) {
        return source_fail(in, tree->reader->why, "the file ends within a row of a leaf; it seems cut short");
    }
    for (int x = 0, y = 0; *line != '\0'; line++) {
        if (*line == '$') {
            x = 0;
            y++;
        } else if (*line == '.') {
            x++;
        } else if (*line == '*' && x < LEAF_SIDE && y < LEAF_SIDE) {
            leaf->rows[y] |= (uint8_t)(1 << x);
            add_cells(leaf, &alive, x++, y);
        } else {
            return life_reader_refuse_line(
                tree->reader, "a macrocell's leaf is up to 8 rows of up to 8 '.' and '*', each ended by '$'");
        }
    }
    return true;
}

static bool add_quadrant(const quadtree *tree, node *branch, int quadrant, int64_t number)
{
    life_reader *const reader = tree->reader;
    const int64_t half = INT64_C(1) << (branch->level - 1);
    if (branch->level == 1 && number >= LIFE_MAX_STATES) {
        return source_fail(&reader->in, reader->why, "a state is at most %d", LIFE_MAX_STATES - 1);
    }
    if (branch->level == 1) {
        int state = (int)number;
        if (!life_reader_translate(reader, &state)) {
            return false;
        }
        number = state;
    }
    if (branch->level > 1 && number >= tree->count) {
        return source_fail(&reader->in, reader->why,
                           "node %" PRId64 " is not among the %" PRIu32 " that come before this one", number,
                           tree->count - 1);
    }
    const node part = branch->level == 1 ? one_cell(tree, number) : tree->nodes[number];
    if (number != 0 && part.level != branch->level - 1) {
        return source_fail(&reader->in, reader->why,
                           "node %" PRId64 " is of level %d, but level %d is needed", number, part.level,
                           branch->level - 1);
    }
    if (branch->level > 1) {
        tree->nodes[number].has_parent = true;
    }
    branch->quadrants[quadrant] = (uint32_t)number;
    add_cells(branch, &part, quadrant % 2 * half, quadrant / 2 * half);
    return true;
}

static bool read_branch(const quadtree *tree, const char *line, node *branch)
{
    int64_t numbers[1 + QUADRANTS] = {0};
    for (size_t k = 0; k < COUNT_OF(numbers) && line != NULL; k++) {
        line = isdigit((unsigned char)*line) ? life_read_coordinate(line, &numbers[k]) : NULL;
    }
    if (line == NULL || *line != '\0' || numbers[0] == 0) {
        return life_reader_refuse_line(
            tree->reader, "a macrocell's node is its level and its four quarters, as in \"4 0 1 0 2\"");
    }
    if (numbers[0] > LIFE_MAX_COORDINATE_LOG2) {
        return life_reader_refuse_too_far(tree->reader);
    }
    *branch = (node){.level = (uint8_t)numbers[0]};
    for (int quadrant = 0; quadrant < QUADRANTS; quadrant++) {
        if (!add_quadrant(tree, branch, quadrant, numbers[1 + quadrant])) {
            return false;
        }
    }
    return true;
}

static bool account_for_nodes(const quadtree *tree, int64_t change)
{
    const source_location *const location = tree->reader->location;
    return location->count_memory == NULL ||
           location->count_memory(location->context, change * (int64_t)sizeof(node), tree->reader->why);
}

static bool read_node(quadtree *tree, const char *line)
{
    if (tree->count > MAX_NODES) {
        return fail(tree->reader->why, FAIL_TOO_LARGE, NULL,
                    "the macrocell has more than %d nodes; save the pattern as RLE", MAX_NODES);
    }
    if (tree->count == tree->capacity) {
        const int64_t capacity = lesser(2 * (int64_t)tree->capacity, MAX_NODES + 1);
        if (!account_for_nodes(tree, capacity - tree->capacity)) {
            return false;
        }
        tree->capacity = (uint32_t)capacity;
        tree->nodes = must_resize(tree->nodes, tree->capacity * sizeof *tree->nodes);
    }
    node *const next = &tree->nodes[tree->count];
    const bool read =
        strchr(".*$", *line) != NULL ? read_leaf(tree, line, next) : read_branch(tree, line, next);
    tree->count += read;
    return read;
}

static bool read_tree(quadtree *tree)
{
    source *const in = &tree->reader->in;
    for (; source_skip_to_text(in); source_skip_line(in)) {
        source_line line;
        source_peek_line(in, &line);
        const char *rest = line.text;
        if (text_take(&rest, "#FRAMES")) {
            return fail(tree->reader->why, FAIL_UNSUPPORTED, NULL,
                        "the macrocell holds a timeline of patterns; delete it in Golly, and save one");
        }
        if (text_take(&rest, "#R")) {
            life_reader_set_rule(tree->reader, rest);
        } else if (*rest != '#' && !text_take(&rest, "[M2]") && !read_node(tree, rest)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    uint32_t number;
    int64_t x;
    int64_t y;
} placed_node;

static bool paint_leaf(const life_painter *painter, const node *leaf, placed_node at)
{
    for (int y = 0; y < LEAF_SIDE; y++) {
        for (uint64_t rest = leaf->rows[y]; rest != 0;) {
            const int x = lowest_bit(rest);
            const int length = lowest_bit(~(rest >> x));
            if (!painter->paint(painter->context, (life_run){at.x + x, at.y + y, length, 1})) {
                return false;
            }
            rest &= ~low_bits(x + length);
        }
    }
    return true;
}

static bool paint_tree(const quadtree *tree, const life_painter *painter)
{
    placed_node stack[QUADRANTS * LIFE_MAX_COORDINATE_LOG2] = {{tree->count - 1, 0, 0}};
    for (size_t count = 1; count > 0;) {
        const placed_node at = stack[--count];
        const node *const square = &tree->nodes[at.number];
        if (square->is_leaf && !paint_leaf(painter, square, at)) {
            return false;
        }
        const bool has_quadrants = !square->is_leaf && square->highest_state > 0;
        for (int quadrant = 0; has_quadrants && quadrant < QUADRANTS; quadrant++) {
            const int64_t half = INT64_C(1) << (square->level - 1);
            const placed_node part = {square->quadrants[quadrant], at.x + quadrant % 2 * half,
                                      at.y + quadrant / 2 * half};
            if (square->level > 1) {
                stack[count++] = part;
            } else if (part.number != 0 &&
                       !painter->paint(painter->context, (life_run){part.x, part.y, 1, (int)part.number})) {
                return false;
            }
        }
    }
    return true;
}

/* Every node but the root is part of a later one, unless the file has lost its end. */
static bool check_root(const quadtree *tree)
{
    const uint32_t root = tree->count - 1;
    for (uint32_t number = 1; number < root; number++) {
        if (!tree->nodes[number].has_parent) {
            return source_fail(&tree->reader->in, tree->reader->why,
                               "the last node does not hold node %" PRIu32 "; the file seems cut short",
                               number);
        }
    }
    return true;
}

/* On a bounded grid it matters where the cells lie. Golly puts the root's south-east quarter at (0, 1). */
static void keep_position(life_pattern *pattern, const node *root)
{
    if (strchr(pattern->rule, ':') != NULL) {
        const int64_t half = INT64_C(1) << (root->level - 1);
        pattern->has_position = true;
        pattern->position_x = pattern->x - half;
        pattern->position_y = pattern->y - half + 1;
    }
}

bool life_read_macrocell(life_reader *reader)
{
    quadtree tree = {reader, must_allocate(sizeof(node)), .count = 1, .capacity = 1};
    bool read = read_tree(&tree) && check_root(&tree);
    const node *const root = &tree.nodes[tree.count - 1];
    if (read && root->highest_state > 0) {
        life_reader_add_extent(reader, root->cells, root->highest_state);
        reader->pattern->highest_state_line = root->highest_state_line;
        life_reader_fit_box(reader);
        keep_position(reader->pattern, root);
        read = reader->painter == NULL || paint_tree(&tree, reader->painter);
    }
    free(tree.nodes);
    account_for_nodes(&tree, 1 - (int64_t)tree.capacity); /* all but the first */
    return read;
}
