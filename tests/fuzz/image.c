/* A TIFF, a PNG or a .npy file. Its samples must be those that its headers promise. */
#include "protocol/formats/image.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

/* A few bytes can describe a large image, which is no fault but takes long to decode. */
static const int64_t MAX_DECODED_SAMPLES = 1 << 22;

typedef struct {
    image_layout layout;
    int64_t seen;
} reading;

static bool check_part(void *context, const image_part *part, failure *why)
{
    (void)why;
    reading *const self = context;
    REQUIRE(part->first == self->seen && part->count > 0);
    REQUIRE((size_t)part->count * image_sample_bytes(self->layout.type) <= IMAGE_PART_BYTES);
    self->seen += part->count;
    REQUIRE(self->seen <= image_sample_count(&self->layout));
    for (int64_t i = 0; i < part->count; i++) {
        REQUIRE(self->layout.type != IMAGE_FLOAT32 || isfinite(((const float *)part->samples)[i]));
        REQUIRE(self->layout.type != IMAGE_FLOAT64 || isfinite(((const double *)part->samples)[i]));
    }
    return true;
}

void fuzz_image(const char *bytes, size_t length)
{
    const source_location location = {.text = bytes, .length = length};
    reading self = {0};
    failure why = {0};
    if (!image_describe(&location, &self.layout, &why)) {
        require_refusal(&why);
        return;
    }
    const int *const cells = self.layout.cells;
    REQUIRE(cells[0] > 0 && cells[1] > 0 && cells[2] > 0);
    REQUIRE(self.layout.dimensions == 3 || (self.layout.dimensions == 2 && cells[2] == 1));
    if (image_sample_count(&self.layout) > MAX_DECODED_SAMPLES) {
        return;
    }
    if (image_read(&location, (image_visitor){check_part, &self}, &why)) {
        REQUIRE(self.seen == image_sample_count(&self.layout));
    } else {
        require_refusal(&why);
    }
}
