/* Which pages of a TIFF are the slices of its image. */
#pragma once

#include "protocol/formats/tiff/page.h"

typedef struct {
    image_layout layout;
    tiff_page first;
    bool planes_are_slices;
    /* Only the first slice has a directory, and the others follow its pixels. ImageJ does so past 4 GB. */
    bool is_contiguous;
    uint64_t offset; /* of those pixels */
} tiff_stack;

/* Reads every directory, from the first on, and decodes no pixel. */
bool tiff_stack_describe(tiff_file *file, tiff_stack *stack, failure *why);

typedef bool tiff_page_function(void *context, tiff_file *file, const tiff_page *page, failure *why);

/* Calls `visit` at each directory that is not auxiliary, from the current one on. */
bool tiff_for_each_page(tiff_file *file, bool planes_are_slices, tiff_page_function *visit, void *context,
                        failure *why);
