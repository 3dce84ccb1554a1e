#include "protocol/formats/tiff/stack.h"

#include "protocol/formats/tiff/description.h"

#include <inttypes.h>

enum {
    MAX_DIRECTORIES = 1 << 16
};

typedef struct {
    tiff_stack *stack;
    int64_t pages;
    int64_t slices;
    bool first_may_continue;
} page_count;

bool tiff_for_each_page(tiff_file *file, bool planes_are_slices, tiff_page_function *visit, void *context,
                        failure *why)
{
    for (int directory = 0; directory < MAX_DIRECTORIES; directory++) {
        tiff_page page;
        if (!tiff_page_is_auxiliary(file) &&
            !(tiff_page_describe(file, planes_are_slices, &page, why) && visit(context, file, &page, why))) {
            return false;
        }
        if (TIFFLastDirectory(file->tiff)) {
            return true;
        }
        if (!tiff_next_directory(file, why)) {
            return false;
        }
    }
    return fail(why, FAIL_TOO_LARGE, NULL, "a TIFF may have %d pages at most", MAX_DIRECTORIES);
}

static tiff_description read_description(TIFF *tiff)
{
    const char *text = "";
    uint32_t width = 0;
    uint32_t height = 0;
    uint16_t channels = 1;
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(tiff, TIFFTAG_SAMPLESPERPIXEL, &channels);
    return tiff_description_parse(text, width, height, channels);
}

/* Whether more slices could follow this page's pixels: those are raw rows, and come after the directory. */
static bool may_continue(TIFF *tiff, const tiff_page *page)
{
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetField(tiff, TIFFTAG_COMPRESSION, &compression);
    return compression == COMPRESSION_NONE && page->blocks != TIFF_TILES &&
           page->planes * page->slices == 1 && TIFFCurrentDirOffset(tiff) < TIFFGetStrileOffset(tiff, 0);
}

static bool check_alike(const tiff_page *first, const tiff_page *page, int64_t number, failure *why)
{
    if (page->width != first->width || page->height != first->height) {
        return fail(why, FAIL_INVALID, NULL,
                    "page %" PRId64 " of the TIFF is %" PRIu32 " x %" PRIu32 " pixels, but page 1 is %" PRIu32
                    " x %" PRIu32,
                    number, page->width, page->height, first->width, first->height);
    }
    if (page->format.bits != first->format.bits || page->format.number != first->format.number ||
        page->format.is_colour != first->format.is_colour || page->top_row_first != first->top_row_first) {
        return fail(why, FAIL_INVALID, NULL,
                    "page %" PRId64
                    " of the TIFF differs from page 1 in its bit depth, colours or orientation",
                    number);
    }
    return true;
}

static bool count_page(void *context, tiff_file *file, const tiff_page *page, failure *why)
{
    page_count *const count = context;
    tiff_stack *const stack = count->stack;
    if (count->pages == 0) {
        stack->first = *page;
        stack->offset = TIFFGetStrileOffset(file->tiff, 0);
        count->first_may_continue = may_continue(file->tiff, page);
    }
    count->pages++;
    count->slices += page->slices;
    if (count->pages > 1 && page->slices > 1) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the TIFF has %d channels in each of several pages; save just one of them", page->slices);
    }
    return check_alike(&stack->first, page, count->pages, why) &&
           image_set_cells(&stack->layout, page->width, page->height, count->slices, why);
}

static bool make_contiguous(const tiff_file *file, tiff_stack *stack, int64_t pages, failure *why)
{
    const tiff_page *const first = &stack->first;
    stack->is_contiguous = true;
    return image_set_cells(&stack->layout, first->width, first->height, pages, why) &&
           tiff_check_extent(file, stack->offset, first->block_row_bytes * first->height * (uint64_t)pages,
                             why);
}

/* Tools that crop a stack or pick pages from it copy its description, which then claims too many pages. */
static bool apply_description(const tiff_file *file, const page_count *count, tiff_description description,
                              failure *why)
{
    const bool is_contiguous = count->pages == 1 && description.pages > 1 && count->first_may_continue;
    const bool is_whole_stack = is_contiguous || (count->pages > 1 && count->pages >= description.pages);
    if (is_whole_stack && description.axes > 1) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the TIFF is a hyperstack of %d dimensions; save one channel at one time",
                    description.axes + 2);
    }
    return !is_contiguous || make_contiguous(file, count->stack, description.pages, why);
}

bool tiff_stack_describe(tiff_file *file, tiff_stack *stack, failure *why)
{
    const tiff_description description = read_description(file->tiff);
    *stack = (tiff_stack){.planes_are_slices = description.planes_are_slices};
    page_count count = {.stack = stack};
    if (!tiff_for_each_page(file, stack->planes_are_slices, count_page, &count, why)) {
        return false;
    }
    if (count.pages == 0) {
        return fail(why, FAIL_INVALID, NULL, "every page of the TIFF is marked as a thumbnail or a mask");
    }
    if (!apply_description(file, &count, description, why)) {
        return false;
    }
    stack->layout.dimensions = stack->layout.cells[2] > 1 ? 3 : 2;
    stack->layout.type = pixel_sample_type(&stack->first.format);
    stack->layout.top_row_first = stack->first.top_row_first;
    return true;
}
