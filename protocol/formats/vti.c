#include "protocol/formats/vti.h"

#include <inttypes.h>
#include <stdbool.h>

uint64_t vti_array_bytes(const vti_image *image, int index)
{
    const vti_array *const array = &image->arrays[index];
    uint64_t bytes =
        (array->type == VTI_FLOAT32 ? sizeof(float) : sizeof(double)) * (size_t)array->components;
    for (int axis = 0; axis < image->dimensions; axis++) {
        bytes *= (uint64_t)image->cells[axis];
    }
    return bytes;
}

static void write_attribute(FILE *file, const char *name, const char *value)
{
    fprintf(file, " %s=\"", name);
    for (const char *next = value; *next != '\0'; next++) {
        if (*next == '"' || *next == '&' || *next == '<' || *next == '>') {
            fprintf(file, "&#%d;", *next);
        } else {
            fputc(*next, file);
        }
    }
    fputc('"', file);
}

/* An extent numbers the cells' corners, of which a 2-D image has one layer. */
static void write_extent(FILE *file, const char *name, const vti_image *image)
{
    fprintf(file, " %s=\"0 %" PRId64 " 0 %" PRId64 " 0 %" PRId64 "\"", name, image->cells[0], image->cells[1],
            image->dimensions == 3 ? image->cells[2] : 0);
}

/* Names the first array with this many components as the one that viewers show at first. */
static void write_default_array(FILE *file, const char *role, const vti_image *image, int components)
{
    for (int i = 0; i < image->array_count; i++) {
        if (image->arrays[i].components == components) {
            write_attribute(file, role, image->arrays[i].name);
            return;
        }
    }
}

static void write_cell_data(FILE *file, const vti_image *image)
{
    fputs("      <CellData", file);
    write_default_array(file, "Scalars", image, 1);
    write_default_array(file, "Vectors", image, 3);
    fputs(">\n", file);
    uint64_t offset = 0;
    for (int i = 0; i < image->array_count; i++) {
        const vti_array *const array = &image->arrays[i];
        fputs("        <DataArray", file);
        write_attribute(file, "Name", array->name);
        write_attribute(file, "type", array->type == VTI_FLOAT32 ? "Float32" : "Float64");
        fprintf(file, " NumberOfComponents=\"%d\" format=\"appended\" offset=\"%" PRIu64 "\"/>\n",
                array->components, offset);
        offset += sizeof(uint64_t) + vti_array_bytes(image, i);
    }
    fputs("      </CellData>\n", file);
}

void vti_write_header(FILE *file, const vti_image *image)
{
    const bool is_3d = image->dimensions == 3;
    fputs("<?xml version=\"1.0\"?>\n<VTKFile type=\"ImageData\" version=\"1.0\" header_type=\"UInt64\"",
          file);
    write_attribute(file, "byte_order",
                    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "BigEndian" : "LittleEndian");
    fputs(">\n  <ImageData", file);
    write_extent(file, "WholeExtent", image);
    fprintf(file, " Origin=\"%.17g %.17g %.17g\"", image->origin[0], image->origin[1],
            is_3d ? image->origin[2] : 0);
    fprintf(file, " Spacing=\"%.17g %.17g %.17g\">\n    <Piece", image->spacing[0], image->spacing[1],
            is_3d ? image->spacing[2] : 1);
    write_extent(file, "Extent", image);
    fputs(">\n", file);
    write_cell_data(file, image);
    fputs("    </Piece>\n  </ImageData>\n  <AppendedData encoding=\"raw\">\n_", file);
}

void vti_begin_array(FILE *file, const vti_image *image, int index)
{
    const uint64_t bytes = vti_array_bytes(image, index);
    fwrite(&bytes, sizeof bytes, 1, file);
}

void vti_write_footer(FILE *file)
{
    fputs("\n  </AppendedData>\n</VTKFile>\n", file);
}
