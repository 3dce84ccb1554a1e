#include "protocol/base/memory.h"
#include "protocol/formats/npy.h"
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/pattern_read.h"
#include "tests/support/engine.h"

#include <inttypes.h>
#include <math.h>

static const char GLIDER_CELLS[] = "1,0 2,1 0,2 1,2 2,2 ";

static bool list_cells(void *context, life_run run)
{
    const char **const cells = context;
    const char *const state = run.state > 1 ? text_of("=%d", run.state) : "";
    for (int64_t i = 0; i < run.length && i < 100; i++) {
        *cells = text_of("%s%" PRId64 ",%" PRId64 "%s ", *cells, run.x + i, run.y, state);
    }
    return true;
}

/* The live cells, or the reason for a refusal. */
static const char *read_cells(source_location location, life_pattern *shape)
{
    const char *cells = "";
    failure why = {0};
    if (!life_pattern_read(&location, LIFE_STATES_AS_WRITTEN, &(life_painter){list_cells, &cells}, shape,
                           &why)) {
        return text_of("%s: %s", failure_name(why.code), why.detail);
    }
    return cells;
}

static const char *cells_of_text(const char *text, life_pattern *shape)
{
    return read_cells((source_location){.text = text, .length = strlen(text)}, shape);
}

static const char *cells_of_file(blob content, uint64_t max_bytes)
{
    life_pattern shape;
    return read_cells((source_location){.path = write_scratch("pattern", content), .max_bytes = max_bytes},
                      &shape);
}

static char *with_line_ends(const char *text, const char *line_end)
{
    char *changed = text_of("%s", "");
    for (; *text != '\0'; text++) {
        changed = *text == '\n' ? text_of("%s%s", changed, line_end) : text_of("%s%c", changed, *text);
    }
    return changed;
}

Test(patterns, every_way_of_saving_a_glider_gives_its_cells)
{
    static const char *const FORMS[] = {
        "bo$2bo$3o!",
        "bo$2bo$3o",
        "#N Glider\n#C a comment\nx = 3, y = 3, rule = B3/S23\nbob$2bo$3o!\nall else is comment\n",
        "\n\n  #C indented\n\n  x=3,y=3\nbo$\n2bo$\n3o!\n",
        "x = 3, y = 3\n.A$2.A$3A!\n",
        "x = 3, y = 3\nbx$2by$3o!\n",
        "!Name: Glider\n!\n.O.\n..O\nOOO\n",
        ".*\n..*  \n***",
        ".X\n..X\nXXX\n",
        ".o.\n..o\nooo\n",
        "010\n001\n111\n",
        "x = 3, y = 3, h = 0, rule = B3/S23, v = 0,\nbo$2bo$3o",
        "Y=3 X=3\nrule = B3/S23\nbo$2bo$3o$",
        ".#.\n..#\n###\n\n\n",
        "3 3 10 2 2 3 3\n.#.\n..#\n###\n",
        "#Life 1.05\n#D a glider\n#N\n  #P 0 0\n.*\n..*\n\n***",
        "#Life 1.05\n#P\n.*\n..*\n***\n",
        "\n #Life 1.06\n1 0\n 2\t1\n0 2 \n\n1 2\n2 2",
        " [M2] (golly 3.3)\n  #R B3/S23\n\n.*$..*$***$",
    };
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    for (size_t form = 0; form < COUNT_OF(FORMS); form++) {
        for (size_t variant = 0; variant < 2 * COUNT_OF(LINE_ENDS); variant++) {
            const char *const text = text_of("%s%s", variant % 2 ? "\xEF\xBB\xBF" : "",
                                             with_line_ends(FORMS[form], LINE_ENDS[variant / 2]));
            life_pattern shape;
            assert_text(cells_of_text(text, &shape), GLIDER_CELLS);
            cr_assert(shape.width == 3 && shape.height == 3, "%s", text);
            assert_text(cells_of_file(blob_of(text), 0), GLIDER_CELLS);
            assert_text(cells_of_file(gzipped(blob_of(text)), 0), GLIDER_CELLS);
        }
    }
}

/* As bgolly saves an R-pentomino at (-9, 2). */
Test(patterns, a_macrocell_keeps_its_place_on_a_bounded_grid)
{
    static const char NODES[] = "$$.......*$\n$**$*$*$\n4 1 2 0 0\n5 0 0 3 0";
    life_pattern shape;
    cells_of_text(text_of("[M2]\n#R B3/S23:P20,20\n%s", NODES), &shape);
    cr_assert(shape.has_position && shape.position_x == -9 && shape.position_y == 2);
    cells_of_text(text_of("[M2]\n#R B3/S23\n%s", NODES), &shape);
    cr_assert_not(shape.has_position);
}

Test(patterns, headers_give_the_box_the_rule_and_the_position)
{
    life_pattern shape;
    cells_of_text("#CXRLE Pos=-4,7 Gen=12\nx = 9, y = 1, rule = B36/S23:P40,30\n2$o!", &shape);
    cr_assert(shape.width == 9 && shape.height == 3);
    cr_assert(shape.has_position && shape.position_x == -4 && shape.position_y == 7);
    assert_text(shape.rule, "B36/S23:P40,30");

    cells_of_text("x = 1, y = 1, Gen=4, rule = R5,C0,M1,S34..58,B34..45,NM:T40,30, h = 0, v = 0\no!", &shape);
    assert_text(shape.rule, "R5,C0,M1,S34..58,B34..45,NM:T40,30");

    cells_of_text("#r23/36\no!", &shape);
    assert_text(shape.rule, "23/36");
    assert_text(cells_of_text("#Life 1.05\n#r 23/36\n#p 5 5\n*", &shape), "5,5 ");
    assert_text(shape.rule, "23/36");

    cells_of_text("2 1 50 7 1 4 2\n#.\n", &shape);
    cr_assert(shape.is_competition && shape.box_is_grid && shape.generations == 50 && shape.every == 7);
    assert_text(shape.rule, "B2/S1234");
}

Test(patterns, a_fault_is_refused_with_its_line_or_cause)
{
    static const char *const CASES[][2] = {
        {"x = 3, y = 3\nbo$\n2b?$3o!", "line 3"},
        {"#C\nx = three, y = 3\nbo!", "line 2"},
        {"x = 3, y = 3\n\n99999999999999999999999o!", "line 3"},
        {"#Life 1.06\n1 2\n3\n", "line 3"},
        {"#Life 1.06\n1-2\n", "line 2"},
        {"#Life 1.06\n1 2 3\n", "line 2"},
        {"#Life 1.05\n#P 1\n*\n", "line 2"},
        {"#Life 1.05\n*\n*?\n", "line 3"},
        {"#Life 1.05\n.#.\n", "line 2: a row of Life 1.05 has '*'"},
        {"#Life 1.05\n*\n#.#\n", "line 3: a row of Life 1.05 has '*'"},
        {"0 -1\n1 0\n", "#Life 1.06"},
        {"[M2]\n........*$\n", "line 2"},
        {"[M2]\n*$\n4 1 0 0 2\n", "line 3: node 2 is not among"},
        {"[M2]\n*$\n5 1 0 0 1\n", "line 3: node 1 is of level 3"},
        {"[M2]\n*$\n4 1 0 0\n", "line 3"},
        {"[M2]\n*$\n4 1 0 0 1\n**$\n", "cut short"},
        {"[M2]\n1 0 256 0 0\n", "line 2"},
        {"[M2]\n#FRAMES 2 0 2^0\n*$\n", "unsupported"},
        {".O.\n.?O\n", "line 2"},
        {"bbo\nobb\nbob\n", "line 1"},
        {"010\n.1.\n", "line 2: column 1 has '.'"},
        {"ooo\n.X.\n", "line 2: column 2 has 'X', but live cells here are 'o'"},
        {".O.\n.O\u00A0\n", "line 2: column 3 has U+00A0 NO-BREAK SPACE"},
        {"bo$\n\u200B2bo!", "line 2: U+200B ZERO WIDTH SPACE has no meaning"},
        {"bo$\xE9o!", "byte 0xE9 (not UTF-8)"},
        {"x =\u00A03, y = 3\no!", "not \"x =<U+00A0 NO-BREAK SPACE>3, y = 3\""},
        {"#Life 1.06\n\u22121 2\n", "not \"<U+2212 MINUS SIGN>1 2\""},
        {"x = 1, y = 0, h = 0 o!", "line 1: an RLE header"},
        {"x = 1, y = 1, h = 0;rule=B2/S\no!", "line 1: an RLE header"},
        {"# #\n ##\n # \n", "line 1"},
        {"#o#\n.#.\n", "line 1"},
        {"##O.\n.#..\n", "line 1"},
        {"o#o\n", "line 1"},
        {"3 1 1 1 2 3 3 # a header\n###\n", "line 1"},
        {"gun.rle", "@gun.rle"},
        {"\xFF\xFEx", "UTF-16"},
        {"3 2 1 1 2 3 3\n.#.\n.#\n", "line 3"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        life_pattern shape;
        assert_contains(cells_of_text(CASES[i][0], &shape), CASES[i][1]);
    }
}

Test(patterns, a_file_that_is_cut_short_is_refused_wherever_its_format_can_tell)
{
    static const struct {
        const char *head;
        const char *middle; /* cut at every byte */
    } CASES[] = {
        {"x = 9, y = 5", ", rule = B3/S23\n2o5b2o$obo3bobo2$\n2bo3bo$"},
        {"3 2 9", " 1 2 3 3\n.#.\n##"},
        {"[M2]\n.", "**"},
        {"[M2]\n*$\n.", "*$\n..*$\n...*$\n$*$\n$.*$\n$..*$\n$...*$\n$$*$\n$$.*$\n4 1 2 3 4\n4 5 6 7 8\n4 9 0 "
                        "0 10\n5 11 12 0 1"},
        {"[M2]\n*$\n.*$\n..*$\n...*$\n$*$\n$.*$\n$..*$\n$...*$\n$$*$\n4 1 2 3 4\n4 5 6 7 8\n4 9 0 0 0\n",
         "5 10 11 0 0"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (int length = 0; length <= (int)strlen(CASES[i].middle); length++) {
            life_pattern shape;
            assert_contains(cells_of_text(text_of("%s%.*s", CASES[i].head, length, CASES[i].middle), &shape),
                            "invalid: line");
        }
    }
    const blob whole = gzipped(blob_of("bo$2bo$3o!\n"));
    for (blob cut = whole; --cut.length > 0;) {
        assert_contains(cells_of_file(cut, 0), "invalid");
    }
}

Test(patterns, a_state_that_the_rule_lacks_is_refused_with_its_line)
{
    engine_open(BACKEND_CPU);
    static const char *const CASES[] = {"x = 1, y = 1\\nB!", "x = 1, y = 1, rule = /2/3\\nC!",
                                        "[M2]\\n1 0 2 0 0\\n2 1 0 0 0"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome =
            engine_try(text_of("{'kind':'life','generations':1,'pattern':'%s'}", CASES[i]));
        assert_contains(string_at(outcome, "error.detail"), "line 2: a cell is in state");
    }
}

Test(patterns, a_gzip_that_is_cut_short_or_expands_too_far_is_refused)
{
    blob cut = gzipped(blob_of("x = 3, y = 3\nbo$2bo$3o!\n"));
    cut.length -= 6;
    assert_contains(cells_of_file(cut, 0), "invalid");

    const blob blanks = gzipped(blob_of(text_of("x = 1, y = 1\n%*s", 1 << 20, "o!")));
    assert_text(cells_of_file(blanks, 2 << 20), "0,0 ");
    assert_contains(cells_of_file(blanks, 1 << 19), "too_large");

    const blob many_blanks = blob_of(text_of("o!%*s", 17 << 20, ""));
    assert_text(cells_of_file(many_blanks, 0), "0,0 ");
    assert_contains(cells_of_file(gzipped(many_blanks), 0), "too_large: the file's content passes 17 MiB");

    /* What follows makes the whole expand less than 64-fold, but must not have to be read to find that. */
    char *const noise = text_of("%*s", 1 << 20, "");
    for (char *next = noise; *next != '\0'; next++) {
        *next = (char)random_between('a', 'z');
    }
    const blob long_bomb = gzipped(blob_of(text_of("o!%*s%s", 18 << 20, "", noise)));
    cr_assert(64 * long_bomb.length > 19 << 20);
    assert_contains(cells_of_file(long_bomb, 0), "too_large");
}

Test(patterns, damaged_text_is_read_within_its_box_or_refused)
{
    static const char *const SAMPLES[] = {"#CXRLE Pos=1,2\nx = 12, y = 3, rule = 23/3\n10bo$2bo$3o!",
                                          "!a\n.O.\n\nOOO\n", "3 2 9 1 2 3 3\n.#.\n##.\n"};
    static const char LIKELY[] = "0123456789bo$!.#O*xy=, \n\r-";
    int refused = 0;
    for (int trial = 0; trial < 6000; trial++) {
        char *const text = text_of("%s", SAMPLES[trial % 3]);
        for (int64_t changes = random_between(1, 4); changes > 0; changes--) {
            const int replacement =
                trial % 5 ? LIKELY[random_between(0, sizeof LIKELY - 2)] : (int)random_between(1, 255);
            text[random_between(0, (int64_t)strlen(text) - 1)] = (char)replacement;
        }
        life_pattern shape;
        if (strchr(cells_of_text(text, &shape), ':') != NULL) {
            refused++;
        } else if (shape.highest_state > 0) {
            cr_assert(shape.cells.left >= 0 && shape.cells.top >= 0 && shape.cells.right < shape.width &&
                          shape.cells.bottom < shape.height,
                      "%s", text);
        }
    }
    cr_assert(refused > 600 && refused < 5900, "%d were refused", refused);
}

Test(patterns, cells_keep_their_states_and_places_in_every_format)
{
    static const char *const CASES[][2] = {
        {"oo\no\n", "0,0 1,0 0,1 "},
        {"XX\n.X\n", "0,0 1,0 1,1 "},
        {"11\n01\n", "0,0 1,0 1,1 "},
        {"x = 1, y = 30\no!", "0,0 "},
        {"x = 0, y = 0\n.2B$pAyO!", "1,0=2 2,0=2 0,1=25 1,1=255 "},
        {"#Life 1.05\n#P 7 -9\n.*\n#P -2 4\n*\n", "8,-9 -2,4 "},
        {"#D no first line\n#P 7 -9\n.*\n#P -2 4\n*\n", "8,-9 -2,4 "},
        {"#Life 1.06\n5 2\n-1125899906842624\t+3\n", "5,2 -1125899906842624,3 "},
        {"[M2]\n1 0 0 200 0\n2 0 1 0 0\n", "2,1=200 "},
        {"[M2]\n$.**$\n4 0 0 0 1\n5 0 2 0 0\n", "25,9 26,9 "},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        life_pattern shape;
        assert_text(cells_of_text(CASES[i][0], &shape), CASES[i][1]);
    }
}

Test(patterns, a_macrocell_is_measured_without_being_unfolded)
{
    const char *text = "[M2]\n**$**$\n";
    for (int level = 4; level <= 50; level++) {
        text = text_of("%s%d %d %d %d %d\n", text, level, level - 3, level - 3, level - 3, level - 3);
    }
    life_pattern shape;
    failure why = {0};
    cr_assert(life_pattern_read(&(source_location){.text = text, .length = strlen(text)},
                                LIFE_STATES_AS_WRITTEN, NULL, &shape, &why));
    assert_count(shape.width, (INT64_C(1) << 50) - 6);
    assert_contains(cells_of_text(text_of("%s51 48 48 48 48\n", text), &shape), "too_large: line 50");
}

Test(patterns, an_array_is_read_in_either_order_and_holds_only_states)
{
    blob array = read_whole("tests/fuzz/corpus/life/states.npy");
    assert_text(cells_of_file(array, 0), "0,0 1,0=2 1,1=2 2,1 ");
    assert_text(cells_of_file(gzipped(array), 0), "0,0 1,0=2 1,1=2 2,1 ");
    memcpy(strstr(array.bytes + 10, "True, "), "False,", 6);
    assert_text(cells_of_file(array, 0), "0,0 2,0=2 0,1=2 2,1 ");
    array.bytes[array.length - 1] = (char)0xFF;
    assert_contains(cells_of_file(array, 0), "[1, 2] is -255");
    array.length--;
    assert_contains(cells_of_file(array, 0), "cut short");
}

static const char *cells_of_reals(double last)
{
    blob array = {0};
    FILE *const file = open_memstream(&array.bytes, &array.length);
    npy_write_header(file, "<f8", (const int64_t[]){1, 3}, 2);
    fwrite((const double[]){1, -0.0, last}, sizeof(double), 3, file);
    fclose(file);
    kept(array.bytes);
    return cells_of_file(array, 0);
}

Test(patterns, an_array_may_hold_its_states_as_reals)
{
    assert_text(cells_of_reals(2), "0,0 2,0=2 ");
    assert_contains(cells_of_reals(0.5), "[0, 2] is 0.5");
    assert_contains(cells_of_reals(NAN), "invalid");
}
