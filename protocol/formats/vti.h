/*
 * Writes VTK image data (.vti), which ParaView opens, as a stream: XML, with the cells' values appended raw.
 * After vti_write_header, the caller calls vti_begin_array for each array in turn and writes its values to
 * the file, and ends with vti_write_footer. Values are in native byte order. A cell's components lie
 * together, and x varies fastest, then y, then z. Errors are left in the file's error indicator.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef enum {
    VTI_FLOAT32,
    VTI_FLOAT64
} vti_type;

typedef struct {
    const char *name;
    vti_type type;
    int components; /* 1, or 3 for a vector, in 2-D too */
} vti_array;

typedef struct {
    int dimensions; /* 2 or 3. In 2-D, the last of each triple is ignored */
    int64_t cells[3];
    double origin[3]; /* the box's lowest corner */
    double spacing[3];
    const vti_array *arrays;
    int array_count;
} vti_image;

/* How many bytes of values the caller writes for this array. */
uint64_t vti_array_bytes(const vti_image *image, int index);

void vti_write_header(FILE *file, const vti_image *image);
void vti_begin_array(FILE *file, const vti_image *image, int index);
void vti_write_footer(FILE *file);
