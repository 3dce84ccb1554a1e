/* A spectrum in dadi's format. */
#include "protocol/formats/fs.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static void check_header(const fs_header *header)
{
    REQUIRE(header->axis_count >= 1 && header->axis_count <= FS_MAX_AXES);
    int64_t cells = 1;
    for (int axis = 0; axis < header->axis_count; axis++) {
        REQUIRE(header->sides[axis] >= 2 && text_is_utf8(header->names[axis]));
        cells *= header->sides[axis];
    }
    REQUIRE(cells == header->cells && cells <= FS_MAX_CELLS);
}

void fuzz_fs(const char *bytes, size_t length)
{
    const source_location file = {.text = bytes, .length = length};
    fs_header header;
    failure why = {0};
    double *const cells = fs_read(&file, &header, &why);
    if (cells == NULL) {
        require_refusal(&why);
        return;
    }
    check_header(&header);
    REQUIRE(isnan(cells[0]));
    for (int64_t cell = 0; cell < header.cells; cell++) {
        REQUIRE(isnan(cells[cell]) || (cells[cell] >= 0 && isfinite(cells[cell])));
        REQUIRE(cells[cell] == 0 || !fs_is_folded_away(&header, cell));
    }
    fs_header alone;
    REQUIRE(fs_read_header(&file, &alone, &why) && alone.cells == header.cells);
    fs_free(&file, &header, cells);
}
