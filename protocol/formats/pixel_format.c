#include "protocol/formats/pixel_format.h"

#include "protocol/formats/half.h"

#include <string.h>

static const bool NATIVE_IS_BIG = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

image_sample_type pixel_sample_type(const pixel_format *format)
{
    const bool is_signed = format->number == PIXEL_SIGNED;
    if (format->is_colour) {
        return IMAGE_UINT32;
    }
    if (format->bits == 64) {
        return IMAGE_FLOAT64;
    }
    if (format->number == PIXEL_REAL) {
        return IMAGE_FLOAT32;
    }
    if (format->bits > 16) {
        return is_signed ? IMAGE_INT32 : IMAGE_UINT32;
    }
    if (format->bits > 8) {
        return is_signed ? IMAGE_INT16 : IMAGE_UINT16;
    }
    return is_signed ? IMAGE_INT8 : IMAGE_UINT8;
}

/* Shifts one channel's high bytes into the colours, from the right. Red starts them afresh. */
static void append_channel(const pixel_format *format, const unsigned char *first, bool is_red, size_t count,
                           uint32_t *colours)
{
    const size_t stride = (size_t)(format->channels * format->bits / 8);
    const unsigned char *const high = first + (format->bits == 16 && !NATIVE_IS_BIG);
    for (size_t i = 0; i < count; i++) {
        colours[i] = (is_red ? 0 : colours[i] << 8) | high[i * stride];
    }
}

static void convert_colours(const pixel_format *format, int plane, const unsigned char *row, size_t count,
                            uint32_t *colours)
{
    if (format->channels == 1) {
        append_channel(format, row, plane == 0, count, colours);
        return;
    }
    for (int channel = 0; channel < 3; channel++) {
        append_channel(format, row + channel * format->bits / 8, channel == 0, count, colours);
    }
}

/* The bits of a row's value with this index. */
static uint64_t load_value(const unsigned char *row, size_t index, size_t bits)
{
    const size_t start = index * bits;
    const size_t end = start + bits;
    const size_t first = start / 8;
    const size_t last = (end - 1) / 8;
    const bool low_byte_first = bits % 8 == 0 && !NATIVE_IS_BIG;
    uint64_t word = 0;
    for (size_t i = 0; i <= last - first; i++) {
        word = word << 8 | row[low_byte_first ? last - i : first + i];
    }
    return word >> (8 * (last + 1) - end) & UINT64_MAX >> (64 - bits);
}

/* Masks are often saved with one bit a pixel, so that has a loop of its own. */
static void unpack_bits(const unsigned char *row, size_t count, uint8_t *samples)
{
    for (size_t i = 0; i < count; i++) {
        samples[i] = row[i / 8] >> (7 - i % 8) & 1;
    }
}

static void convert_integers(const pixel_format *format, const unsigned char *row, size_t count,
                             void *samples)
{
    const size_t bits = (size_t)format->bits;
    const bool is_signed = format->number == PIXEL_SIGNED;
    const uint64_t sign_bit = is_signed ? UINT64_C(1) << (bits - 1) : 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = (load_value(row, i * (size_t)format->channels, bits) ^ sign_bit) - sign_bit;
        if (bits <= 8) {
            ((uint8_t *)samples)[i] = (uint8_t)value;
        } else if (bits <= 16) {
            ((uint16_t *)samples)[i] = (uint16_t)value;
        } else if (bits <= 32) {
            ((uint32_t *)samples)[i] = (uint32_t)value;
        } else {
            ((double *)samples)[i] = is_signed ? (double)(int64_t)value : (double)value;
        }
    }
}

static void convert_reals(const pixel_format *format, const unsigned char *row, size_t count, void *samples)
{
    const size_t width = (size_t)format->bits / 8;
    for (size_t i = 0; i < count; i++) {
        const size_t index = i * (size_t)format->channels;
        if (format->bits == 16) {
            ((float *)samples)[i] = (float)half_as_double(load_value(row, index, 16));
        } else {
            memcpy((unsigned char *)samples + i * width, row + index * width, width);
        }
    }
}

void pixel_convert_row(const pixel_format *format, int plane, const unsigned char *row, size_t count,
                       void *samples)
{
    const size_t sample_bytes = image_sample_bytes(pixel_sample_type(format));
    const bool is_real = format->number == PIXEL_REAL;
    const bool keeps_its_type = (size_t)format->bits == 8 * sample_bytes && (is_real || format->bits < 64);
    if (format->is_colour) {
        convert_colours(format, plane, row, count, samples);
    } else if (format->channels == 1 && keeps_its_type) {
        memcpy(samples, row, count * sample_bytes);
    } else if (format->channels == 1 && format->bits == 1 && format->number == PIXEL_UNSIGNED) {
        unpack_bits(row, count, samples);
    } else if (is_real) {
        convert_reals(format, row, count, samples);
    } else {
        convert_integers(format, row, count, samples);
    }
}
