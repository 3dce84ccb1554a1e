/* Images from upload to result, and the refusal of those that cannot be used. */
#include "tests/support/images.h"
#include "tests/e2e/e2e.h"

#include <png.h>
#include <tiffio.h>

static const char *relax_on(blob image)
{
    return text_of("{'kind':'relax','image':{'upload':%" PRId64 "},'initial':'pixel','iterations':0}",
                   upload(image));
}

static void assert_refused(blob image, const char *code, const char *reason)
{
    const response refusal = ask(POST(relax_on(image)), "/v1/jobs");
    assert_problem(refusal, 422, code, reason);
    assert_text(string_at(refusal.json, "field"), "image");
}

static blob half_of(blob file)
{
    return (blob){file.bytes, file.length / 2};
}

/* Its directories are sound, so only decoding finds the fault. */
static blob damaged_stack(void)
{
    const blob file =
        tiff_of((tiff_recipe){64, 64, 64, .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}}});
    memset(file.bytes + 20, 0, 16);
    return file;
}

DAEMON_TEST(images, a_stack_gives_the_cells_and_their_pixels, NO_FLAGS)
{
    const blob stack = tiff_of((tiff_recipe){6, 5, 4, .tags = {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}}});
    double sum = 0;
    for (int i = 0; i < 6 * 5 * 4; i++) {
        sum += (double)test_pixel(i % 6, i / 6 % 5, i / 30, 0, 8);
    }
    const json_t *const job = run_to_end(relax_on(stack));
    assert_state(job, "done");
    assert_json(at(job, "spec.cells"), "[6,5,4]");
    cr_assert_float_eq(number_at(job, "result.mean"), sum / 120, 1e-9);
}

DAEMON_TEST(images, a_truncated_or_damaged_one_is_refused, NO_FLAGS)
{
    assert_refused(half_of(tiff_of((tiff_recipe){64, 64, .pages = 5})), "invalid", "the TIFF is cut short");
    assert_refused(half_of(png_of(64, 64, 8, PNG_COLOR_TYPE_GRAY, false)), "invalid", "the PNG is cut short");
    assert_refused(damaged_stack(), "invalid", "the TIFF is damaged");
}

DAEMON_TEST(images, an_enormous_one_is_refused_without_being_decoded,
            WORDS("--host-memory", "8M", "--gpu-memory", "8M"))
{
    assert_refused(imagej_stack_of(100000, 100000, 0, "enormous"), "too_large", "100000 x 100000");
    assert_problem(ask(POST(relax_on(damaged_stack())), "/v1/jobs"), 422, "too_large", "of memory");
}

DAEMON_TEST(images, an_unsupported_one_is_refused, NO_FLAGS)
{
    const tiff_recipe cmyk = {8, 8, .channels = 4, .tags = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_SEPARATED}}};
    assert_refused(tiff_of(cmyk), "unsupported", "CMYK");
    assert_refused(blob_of("\xFF\xD8\xFF\xE0"), "invalid", "a JPEG");
}
