/* The reader of dadi's .fs files. */
#include "protocol/formats/fs.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

#include <math.h>

static double *read_blob(blob content, fs_header *header, failure *why)
{
    const source_location file = {.path = write_scratch("spectrum.fs", content)};
    return kept(fs_read(&file, header, why));
}

static void assert_cells(const double *cells, const double *expected, int64_t count)
{
    cr_assert_not_null(cells);
    for (int64_t i = 0; i < count; i++) {
        cr_assert(cells[i] == expected[i] || (isnan(cells[i]) && isnan(expected[i])), "cell %lld is %g",
                  (long long)i, cells[i]);
    }
}

Test(fs, reads_the_new_format_however_it_was_saved)
{
    const blob FILES[] = {
        blob_of("3 2 unfolded \"west\" \"east\"\n0 12 -7 5.5 2 0\n1 0 1 0 0 1\n"),
        blob_of("\xEF\xBB\xBF# made by hand\r\n\r\n3\t2 Unfolded west east \r\nnan 1.2e1 nan 5.5 2 99\r\n"
                "# mask\r\n0 0 1.0 0 0 0"),
        gzipped(blob_of("3 2 unfolded \"west\" \"east\"\n0 12 inf 5.5 2 0\n1 0 1 0 0 1\n\n")),
    };
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        fs_header header;
        failure why = {0};
        assert_cells(read_blob(FILES[i], &header, &why), (double[]){NAN, 12, NAN, 5.5, 2, NAN}, 6);
        cr_assert(header.axis_count == 2 && header.has_names && !header.is_folded);
        assert_text(fs_name_chromosomes(&header).text, "2 x 1");
        assert_text(header.names[0], "west");
        assert_text(header.names[1], "east");
    }
}

Test(fs, reads_the_old_format)
{
    fs_header header;
    failure why = {0};
    assert_cells(read_blob(blob_of("4 \nnan 3 1 nan\n"), &header, &why), (double[]){NAN, 3, 1, NAN}, 4);
    cr_assert(!header.has_names && !header.is_folded);
}

Test(fs, empties_what_is_folded_away)
{
    fs_header header;
    failure why = {0};
    assert_cells(read_blob(blob_of("5 folded\n0 9 4 7 0\n1 0 0 1 1\n"), &header, &why),
                 (double[]){NAN, 9, 4, 0, 0}, 5);
    cr_assert(header.is_folded);
}

Test(fs, names_the_line_and_the_fault)
{
    static const char *const CASES[][2] = {
        {"# nothing\n", "line 2: the file has no spectrum"},
        {"1 observations\nd0_0 d0_1\n", "line 1: the header must give each deme's chromosomes plus 1"},
        {"#\nfolded\n", "line 2: expected dadi's header"},
        {"4 \"west\"\n0 1 2 0\n", "but found 'west'"},
        {"2 2 unfolded \"west\"\n0 1 2 0\n", "line 1: the header has 2 sizes but 1 name"},
        {"4 unfolded \"west\n0 1 2 0\n", "line 1: a name has no closing quote"},
        {"2 2 2 2 2 2\n", "line 1: the header gives more than 5 axes"},
        {"5000 5000\n", "line 1: the header gives more than 2^24 cells"},
        {"4 unfolded\n", "the file ends after its header"},
        {"2 2\n0 1\n2 0\n",
         "line 2: the header's 2 x 2 needs 4 values of the spectrum on this one line, but it has 2"},
        {"4\n0 1 2 0\n\n1 0 0 0 1\n",
         "line 4: the header's 4 needs 4 values of the mask on this one line, but it has 5"},
        {"4\n0 1,5 2 0\n", "line 2: value 2 of the spectrum, '1,5', is not a number"},
        {"4\n0 1 2 0\n1 2 0 1\n", "line 3: the mask of cell [1] must be 0 or 1, not 2"},
        {"#\n2 2\n0 1 -2 0\n1 0 0 1\n", "line 3: cell [1, 0] is not masked, and is negative"},
        {"4\n0 nan 2 0\n", "line 2: cell [1] is not masked, and is NaN"},
        {"4 folded\n0 1 2 0\n", "line 2: cell [2] has sites, but is past half of the sample"},
        {"4\n0 1 2 0\n1 0 0 1\n4\n", "line 4: there is more after the mask"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        fs_header header;
        failure why = {0};
        cr_assert_null(read_blob(blob_of(CASES[i][0]), &header, &why), "%s", CASES[i][0]);
        assert_contains(why.detail, CASES[i][1]);
    }
}
