#include "protocol/formats/npy.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/formats/half.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
static const bool NATIVE_IS_BIG = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    MAX_HEADER_BYTES = 1 << 16,
    MAX_WORD_BYTES = 32,
    MAX_VALUE_BYTES = sizeof(uint64_t),
    BLOCK_BYTES = 4096
};

struct npy_stream {
    source in;
    char kind;
    size_t width;
    bool big_endian;
    int64_t values_read;
    failure error;
};

/* Loads a whole word whatever the width, which is several times faster than a loop over the bytes. */
static uint64_t bits_of(const unsigned char bytes[static MAX_VALUE_BYTES], size_t width, bool big_endian)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    const size_t spare_bits = 8 * (sizeof word - width);
    return big_endian ? be64toh(word) >> spare_bits : le64toh(word) & UINT64_MAX >> spare_bits;
}

/* The header is a Python dictionary. Each take_ function moves past what it finds, and blanks before it. */

static bool take_string(const char **text, char word[static MAX_WORD_BYTES])
{
    if (!text_take(text, "'") && !text_take(text, "\"")) {
        return false;
    }
    const char *const end = strchr(*text, (*text)[-1]);
    if (end == NULL || end - *text >= MAX_WORD_BYTES) {
        return false;
    }
    snprintf(word, MAX_WORD_BYTES, "%.*s", (int)(end - *text), *text);
    *text = end + 1;
    return true;
}

static bool refuse_header(failure *why)
{
    return fail(why, FAIL_INVALID, NULL, "the .npy file's header is damaged; write it again with numpy.save");
}

static bool refuse_dtype(failure *why, const char *what, const char *dtype)
{
    return fail(why, FAIL_INVALID, NULL,
                "the array holds %s (dtype %s); it must hold booleans, integers or reals of up to 64 bits",
                what, dtype);
}

static bool take_dtype(const char **text, struct npy_stream *stream, failure *why)
{
    static const char *const READABLE[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                           "u2", "u4", "u8", "f2", "f4", "f8"};
    if (text_take(text, "[")) {
        return refuse_dtype(why, "structured records", "[...]");
    }
    char dtype[MAX_WORD_BYTES];
    if (!take_string(text, dtype)) {
        return refuse_header(why);
    }
    const char *const type = dtype + (strspn(dtype, "<>|=") > 0);
    for (size_t i = 0; i < COUNT_OF(READABLE); i++) {
        if (strcmp(type, READABLE[i]) == 0) {
            stream->big_endian = dtype[0] == '>' || (dtype[0] != '<' && NATIVE_IS_BIG);
            stream->kind = type[0];
            stream->width = (size_t)(type[1] - '0');
            return true;
        }
    }
    if (type[0] == 'O') {
        return refuse_dtype(why, "Python objects", dtype);
    }
    return refuse_dtype(why, type[0] == 'c' ? "complex numbers" : "another type", dtype);
}

static bool take_shape(const char **text, npy_reader *reader, failure *why)
{
    if (!text_take(text, "(")) {
        return refuse_header(why);
    }
    bool more_may_follow = true;
    int64_t max_bytes = sizeof(double); /* leaves out sides of 0, so that no product of sides can overflow */
    reader->count = 1;
    for (reader->dimensions = 0; !text_take(text, ")"); reader->dimensions++) {
        if (!more_may_follow || !isdigit((unsigned char)**text)) {
            return refuse_header(why);
        }
        if (reader->dimensions == NPY_MAX_DIMENSIONS) {
            return fail(why, FAIL_INVALID, NULL, "the array may have at most %d dimensions",
                        NPY_MAX_DIMENSIONS);
        }
        char *end = NULL;
        errno = 0;
        const int64_t side = strtoll(*text, &end, 10);
        if (errno == ERANGE || (side > 0 && __builtin_mul_overflow(max_bytes, side, &max_bytes))) {
            return fail(why, FAIL_INVALID, NULL,
                        "the array's shape has more values than any file could hold");
        }
        reader->shape[reader->dimensions] = side;
        reader->count *= side;
        *text = end + (*end == 'L'); /* as Python 2 wrote a long integer */
        more_may_follow = text_take(text, ",");
    }
    return true;
}

static bool take_order(const char **text, npy_reader *reader, failure *why)
{
    reader->fortran_order = text_take(text, "True");
    return reader->fortran_order || text_take(text, "False") || refuse_header(why);
}

static bool parse_header(const char *text, npy_reader *reader, failure *why)
{
    bool has_dtype = false;
    bool has_order = false;
    bool has_shape = false;
    bool more_may_follow = true;
    if (!text_take(&text, "{")) {
        return refuse_header(why);
    }
    while (!text_take(&text, "}")) {
        char key[MAX_WORD_BYTES];
        if (!more_may_follow || !take_string(&text, key) || !text_take(&text, ":")) {
            return refuse_header(why);
        }
        bool ok = false;
        if (strcmp(key, "descr") == 0) {
            ok = has_dtype = take_dtype(&text, reader->stream, why);
        } else if (strcmp(key, "fortran_order") == 0) {
            ok = has_order = take_order(&text, reader, why);
        } else if (strcmp(key, "shape") == 0) {
            ok = has_shape = take_shape(&text, reader, why);
        } else {
            refuse_header(why);
        }
        if (!ok) {
            return false;
        }
        more_may_follow = text_take(&text, ",");
    }
    return (has_dtype && has_order && has_shape) || refuse_header(why);
}

static bool read_magic(source *in, failure *why)
{
    char magic[MAGIC_BYTES] = {0};
    source_read(in, magic, sizeof magic);
    if (memcmp(magic, MAGIC, sizeof magic) == 0) {
        return true;
    }
    if (memcmp(magic, "PK", 2) == 0) {
        return fail(
            why, FAIL_INVALID, NULL,
            "this is not a .npy file but a zip archive, such as .npz; write one array with numpy.save");
    }
    return fail(
        why, FAIL_INVALID, NULL,
        "this is not a .npy file; if it is text, read it with numpy.loadtxt and write it with numpy.save");
}

static bool read_header_bytes(source *in, void *bytes, size_t count, failure *why)
{
    return source_read(in, bytes, count) == count ||
           fail(why, FAIL_INVALID, NULL, "the .npy file is cut short within its header");
}

static bool read_header(npy_reader *reader, failure *why)
{
    source *const in = &reader->stream->in;
    unsigned char version[2] = {0};
    if (!read_magic(in, why) || !read_header_bytes(in, version, sizeof version, why)) {
        return false;
    }
    if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
        return fail(why, FAIL_INVALID, NULL, "the .npy file has version %d.%d; it must be 1.0, 2.0 or 3.0",
                    version[0], version[1]);
    }
    unsigned char length_bytes[MAX_VALUE_BYTES] = {0};
    if (!read_header_bytes(in, length_bytes, version[0] == 1 ? 2 : 4, why)) {
        return false;
    }
    const size_t length = bits_of(length_bytes, sizeof length_bytes, false);
    if (length > MAX_HEADER_BYTES) {
        return fail(why, FAIL_INVALID, NULL,
                    "the .npy file's header is too long for a plain array of numbers");
    }
    char *const header = must_allocate(length + 1);
    const bool ok = read_header_bytes(in, header, length, why) && parse_header(header, reader, why);
    free(header);
    return ok;
}

bool npy_open(npy_reader *reader, const source_location *location, failure *why)
{
    struct npy_stream *const stream = must_allocate(sizeof *stream);
    *reader = (npy_reader){.stream = stream};
    if (source_open_binary(&stream->in, location, why)) {
        if (read_header(reader, why)) {
            reader->is_real = stream->kind == 'f';
            reader->kind = stream->kind;
            reader->width = stream->width;
            reader->is_native = stream->width == 1 || stream->big_endian == NATIVE_IS_BIG;
            source_expect_values(&stream->in, stream->width);
            return true;
        }
        source_close(&stream->in, why);
    }
    free(stream);
    reader->stream = NULL;
    return false;
}

static double real_as_double(uint64_t bits, size_t width)
{
    const union {
        uint64_t bits;
        double real;
    } wide = {bits};
    if (width == sizeof wide) {
        return wide.real;
    }
    return width == sizeof(float) ? float_of_bits((uint32_t)bits) : half_as_double(bits);
}

static double decode(const struct npy_stream *stream, const unsigned char *bytes)
{
    const uint64_t bits = bits_of(bytes, stream->width, stream->big_endian);
    const uint64_t sign_bit = UINT64_C(1) << (8 * stream->width - 1);
    switch (stream->kind) {
    case 'b':
        return bits != 0;
    case 'i':
        return (double)(int64_t)((bits ^ sign_bit) - sign_bit);
    case 'u':
        return (double)bits;
    default:
        return real_as_double(bits, stream->width);
    }
}

static bool holds_native_reals(const struct npy_stream *stream, size_t width)
{
    return stream->kind == 'f' && stream->big_endian == NATIVE_IS_BIG && stream->width == width;
}

static void decode_block(const struct npy_stream *stream, const unsigned char *bytes, size_t count,
                         double *values)
{
    if (holds_native_reals(stream, sizeof(float))) {
        for (size_t i = 0; i < count; i++) {
            float value = 0;
            memcpy(&value, bytes + i * sizeof value, sizeof value);
            values[i] = value;
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            values[i] = decode(stream, bytes + i * stream->width);
        }
    }
}

static bool refuse_truncated(const npy_reader *reader, int64_t values, failure *why)
{
    return fail(why, FAIL_INVALID, NULL,
                "the .npy file is cut short: it has %" PRId64 " of its %" PRId64 " values", values,
                reader->count);
}

bool npy_check_length(const npy_reader *reader, failure *why)
{
    const uint64_t values = source_bytes_left(&reader->stream->in) / reader->width;
    return values >= (uint64_t)reader->count || refuse_truncated(reader, (int64_t)values, why);
}

bool npy_read_raw(npy_reader *reader, void *bytes, size_t count)
{
    struct npy_stream *const stream = reader->stream;
    if (count > (uint64_t)(reader->count - stream->values_read)) {
        return fail(&stream->error, FAIL_INVALID, NULL, "the array has only %" PRId64 " values",
                    reader->count);
    }
    const size_t found = source_read(&stream->in, bytes, count * stream->width) / stream->width;
    stream->values_read += (int64_t)found;
    return found == count || refuse_truncated(reader, stream->values_read, &stream->error);
}

bool npy_read(npy_reader *reader, double *values, size_t count)
{
    if (holds_native_reals(reader->stream, sizeof(double))) {
        return npy_read_raw(reader, values, count);
    }
    unsigned char block[BLOCK_BYTES + MAX_VALUE_BYTES]; /* bits_of loads past the last value */
    const size_t block_values = BLOCK_BYTES / reader->width;
    for (size_t done = 0; done < count; done += block_values) {
        const size_t wanted = count - done < block_values ? count - done : block_values;
        if (!npy_read_raw(reader, block, wanted)) {
            return false;
        }
        decode_block(reader->stream, block, wanted, values + done);
    }
    return true;
}

bool npy_close(npy_reader *reader, failure *why)
{
    struct npy_stream *const stream = reader->stream;
    /* A caller that wanted only the shape does not wait for the checksum. */
    if (stream->values_read > 0 || reader->count == 0) {
        source_skip_rest(&stream->in);
    }
    source_close(&stream->in, &stream->error);
    const bool ok = stream->error.code == FAIL_NONE;
    if (!ok) {
        *why = stream->error;
    }
    free(stream);
    reader->stream = NULL;
    return ok;
}
