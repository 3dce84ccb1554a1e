#include "protocol/formats/npy.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

#include <math.h>

static blob file_of(int version, const char *header, const void *data, size_t length)
{
    blob file = {0};
    FILE *const stream = open_memstream(&file.bytes, &file.length);
    fprintf(stream, "\x93NUMPY%c%c", version, 0);
    for (int i = 0; i < (version == 1 ? 2 : 4); i++) {
        fputc((int)(strlen(header) >> 8 * i & 0xFF), stream);
    }
    fputs(header, stream);
    fwrite(data, 1, length, stream);
    fclose(stream);
    kept(file.bytes);
    return file;
}

static char *header_of(const char *dtype, const char *shape)
{
    return text_of("{'descr': %s, 'fortran_order': False, 'shape': %s, }\n", dtype, shape);
}

typedef struct {
    npy_reader reader;
    double *values;
    const char *refusal; /* or empty */
} array;

static array read_array(source_location location)
{
    array read = {.refusal = ""};
    failure why = {0};
    if (npy_open(&read.reader, &location, &why)) {
        const size_t count = (size_t)read.reader.count;
        read.values = kept(must_allocate(count * sizeof(double)));
        const size_t first = (size_t)random_between(0, read.reader.count);
        const bool whole = npy_read(&read.reader, read.values, first) &&
                           npy_read(&read.reader, read.values + first, count - first);
        if (npy_close(&read.reader, &why)) {
            cr_assert(whole);
            return read;
        }
    }
    read.refusal = text_of("%s: %s", failure_name(why.code), why.detail);
    return read;
}

static array array_of(blob content)
{
    return read_array((source_location){.text = content.bytes, .length = content.length});
}

static array array_of_file(blob content)
{
    return read_array((source_location){.path = write_scratch("array", content)});
}

Test(npy, every_dtype_is_read_in_both_byte_orders_and_every_version)
{
    static const struct {
        const char *type;
        uint64_t bits;
        double value;
    } CASES[] = {
        {"b1", 2, 1},
        {"i1", 0x80, -128},
        {"i2", 0xFFFE, -2},
        {"i4", 0x0A0D0A0D, 168626701},
        {"i8", 0x8000000000000000, -0x1p63},
        {"u1", 0xFF, 255},
        {"u2", 0xFFFE, 65534},
        {"u4", 0xFFFFFFFE, 4294967294},
        {"u8", 0x8000000000000000, 0x1p63},
        {"f2", 0xC100, -2.5},
        {"f2", 0x0001, 0x1p-24},
        {"f2", 0x7BFF, 65504},
        {"f2", 0x7C00, INFINITY},
        {"f4", 0x3FC00000, 1.5},
        {"f8", 0x3FB999999999999A, 0.1},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (int variant = 0; variant < 6; variant++) {
            const bool big_endian = variant % 2;
            const size_t width = (size_t)(CASES[i].type[1] - '0');
            unsigned char bytes[8];
            for (size_t byte = 0; byte < width; byte++) {
                bytes[big_endian ? width - 1 - byte : byte] = (unsigned char)(CASES[i].bits >> 8 * byte);
            }
            const char *const dtype = text_of("'%c%s'", big_endian ? '>' : '<', CASES[i].type);
            const array read = array_of(file_of(1 + variant / 2, header_of(dtype, "()"), bytes, width));
            assert_text(read.refusal, "");
            cr_assert(read.reader.count == 1 && read.values[0] == CASES[i].value, "%s", dtype);
            cr_assert(read.reader.is_real == (CASES[i].type[0] == 'f'));
        }
    }
}

Test(npy, a_header_gives_the_shape_and_the_order_however_it_is_spelled)
{
    const array read =
        array_of(file_of(1, "{\"shape\":(2L,3L),\"fortran_order\":True,\"descr\":\"|u1\"}", "abcdef", 6));
    assert_text(read.refusal, "");
    cr_assert(read.reader.fortran_order && read.reader.dimensions == 2);
    cr_assert(read.reader.shape[0] == 2 && read.reader.shape[1] == 3 && read.values[5] == 'f');
}

Test(npy, written_arrays_read_back)
{
    for (int round = 0; round < 40; round++) {
        const int64_t shape[] = {random_between(0, 3), random_size(20000)};
        const size_t count = (size_t)(shape[0] * shape[1]);
        int32_t *const values = kept(must_allocate(count * sizeof *values));
        for (size_t i = 0; i < count; i++) {
            values[i] = (int32_t)random_between(INT32_MIN, INT32_MAX);
        }
        blob file = {0};
        FILE *const stream = open_memstream(&file.bytes, &file.length);
        npy_write_header(stream, "=i4", shape, 2);
        fwrite(values, sizeof *values, count, stream);
        fclose(stream);
        kept(file.bytes);

        const array read = array_of_file(round % 2 ? gzipped(file) : file);
        assert_text(read.refusal, "");
        assert_count(read.reader.count, count);
        size_t wrong = 0;
        for (size_t i = 0; i < count; i++) {
            wrong += read.values[i] != values[i];
        }
        assert_count(wrong, 0);
    }
}

Test(npy, what_cannot_be_read_is_refused_with_the_reason)
{
    static const char *const CASES[][3] = {
        {"'|O'", "(1,)", "Python objects"},
        {"[('a', '<i4')]", "(1,)", "structured"},
        {"'<c16'", "(1,)", "complex"},
        {"'<U3'", "(1,)", "dtype <U3"},
        {"'<f16'", "(1,)", "dtype <f16"},
        {"'|u1'", "(1, 1, 1, 1, 1, 1, 1)", "at most 6 dimensions"},
        {"'|u1'", "(0, 4294967296, 4294967296)", "more values than"},
        {"'|u1'", "(99999999999999999999,)", "more values than"},
        {"'|u1'", "(-1,)", "damaged"},
        {"'<i2'", "(3,)", "cut short: it has 2 of its 3 values"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(array_of(file_of(1, header_of(CASES[i][0], CASES[i][1]), "12345", 5)).refusal,
                        CASES[i][2]);
    }
    assert_contains(array_of(file_of(4, "{}", "", 0)).refusal, "version 4.0");
    assert_contains(array_of(file_of(1, "{'descr': '|u1'}", "", 0)).refusal, "damaged");
    assert_contains(array_of(blob_of("PK\3\4")).refusal, ".npz");
    assert_contains(array_of(blob_of("1 2 3\n")).refusal, "numpy.loadtxt");
}

Test(npy, reading_past_the_shape_fails_even_if_bytes_follow)
{
    const blob file = file_of(1, header_of("'|u1'", "(1,)"), "ab", 2);
    const source_location location = {.text = file.bytes, .length = file.length};
    npy_reader reader;
    failure why = {0};
    double values[2];
    cr_assert(npy_open(&reader, &location, &why));
    cr_assert(!npy_read(&reader, values, 2));
    cr_assert(!npy_close(&reader, &why));
    assert_contains(why.detail, "only 1");
}

Test(npy, a_wrong_checksum_is_reported_at_the_close)
{
    enum {
        LENGTH = 1 << 20
    };
    const blob file = gzipped(file_of(1, header_of("'|u1'", "(9,)"), kept(must_allocate(LENGTH)), LENGTH));
    file.bytes[file.length - 8] ^= 1;
    const array read = array_of_file(file);
    assert_count(read.reader.count, 9);
    assert_contains(read.refusal, "the gzipped file is damaged");
}

Test(npy, a_file_that_is_cut_or_damaged_anywhere_is_handled)
{
    const blob whole = file_of(2, header_of("'<i2'", "(2, 2)"), "12345678", 8);
    for (size_t length = 0; length < whole.length; length++) {
        assert_contains(array_of((blob){whole.bytes, length}).refusal, "invalid: ");
    }
    for (int round = 0; round < 3000; round++) {
        const blob file = {kept(memcpy(must_allocate(whole.length), whole.bytes, whole.length)),
                           whole.length};
        file.bytes[random_between(0, (int64_t)file.length - 1)] = (char)random_between(0, 255);
        const array read = array_of(file);
        cr_assert(read.refusal[0] != '\0' || read.reader.count <= 8);
    }
}

Test(npy, a_small_gzip_may_unpack_to_so_many_values_whatever_their_width)
{
    const size_t length = 18 << 20;
    const void *const zeros = kept(must_allocate(length));
    const blob doubles = gzipped(file_of(1, header_of("'<f8'", "(1,)"), zeros, length));
    const blob bytes = gzipped(file_of(1, header_of("'|u1'", "(1,)"), zeros, length));
    assert_text(read_array((source_location){.path = write_scratch("doubles", doubles)}).refusal, "");
    assert_contains(read_array((source_location){.path = write_scratch("bytes", bytes)}).refusal,
                    "passes 17 MiB");
}
