#include "protocol/formats/vti.h"
#include "tests/support/checks.h"

static const vti_array ARRAYS[] = {{"u <\"1\">", VTI_FLOAT32, 1}, {"flux", VTI_FLOAT64, 3}};

static blob file_of(int dimensions)
{
    const vti_image image = {dimensions, {4, 3, 2}, {-1, 0.1, 5}, {0.5, 0.25, 2}, ARRAYS, 2};
    blob file = {0};
    FILE *const stream = open_memstream(&file.bytes, &file.length);
    vti_write_header(stream, &image);
    for (int array = 0; array < image.array_count; array++) {
        vti_begin_array(stream, &image, array);
        for (uint64_t i = 0; i < vti_array_bytes(&image, array); i++) {
            fputc('a' + array, stream);
        }
    }
    vti_write_footer(stream);
    fclose(stream);
    kept(file.bytes);
    return file;
}

Test(vti, the_header_has_the_box_and_escaped_names)
{
    assert_contains(file_of(3).bytes,
                    "WholeExtent=\"0 4 0 3 0 2\" Origin=\"-1 0.10000000000000001 5\" Spacing=\"0.5 0.25 2\"");
    assert_contains(file_of(2).bytes,
                    "WholeExtent=\"0 4 0 3 0 0\" Origin=\"-1 0.10000000000000001 0\" Spacing=\"0.5 0.25 1\"");
    assert_contains(file_of(2).bytes, "<CellData Scalars=\"u &#60;&#34;1&#34;&#62;\" Vectors=\"flux\">");
}

Test(vti, each_offset_leads_to_a_size_and_that_many_bytes)
{
    const blob file = file_of(2);
    assert_contains(file.bytes, "\"Float32\" NumberOfComponents=\"1\" format=\"appended\" offset=\"0\"");
    assert_contains(file.bytes, "\"Float64\" NumberOfComponents=\"3\" format=\"appended\" offset=\"56\"");
    const char *const data = strstr(file.bytes, "\n_") + 2;
    uint64_t sizes[2];
    memcpy(&sizes[0], data, sizeof sizes[0]);
    memcpy(&sizes[1], data + 56, sizeof sizes[1]);
    assert_count(sizes[0], 12 * 4);
    assert_count(sizes[1], 12 * 3 * 8);
    assert_text(data + 56 + 8 + sizes[1] - 1, "b\n  </AppendedData>\n</VTKFile>\n");
}
