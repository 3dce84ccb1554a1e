/* NumPy's .npy format. */
#pragma once

#include "protocol/formats/source.h"

#include <stdio.h>

enum {
    NPY_MAX_DIMENSIONS = 6
};

/* Writes the header of a C-order array; its values follow. `dtype` is like "|u1" or "<f8". */
void npy_write_header(FILE *file, const char *dtype, const int64_t *shape, int dimensions);

/* Reads an array of booleans, integers or reals, of any width and byte order, in constant memory. */
typedef struct {
    int dimensions;
    int64_t shape[NPY_MAX_DIMENSIONS];
    int64_t count; /* of values */
    bool fortran_order;
    bool is_real;
    char kind;      /* as in a dtype: 'b', 'i', 'u' or 'f' */
    size_t width;   /* of a value, in bytes */
    bool is_native; /* in byte order */
    struct npy_stream *stream;
} npy_reader;

/* `location` must outlive the reader. After a failure there is nothing to close. */
bool npy_open(npy_reader *reader, const source_location *location, failure *why);

/* Before any value is read: finds a truncated file by its size, unless it is gzipped. */
bool npy_check_length(const npy_reader *reader, failure *why);

/* The next `count` values, in the file's order. False if they are not there, and npy_close says why. */
bool npy_read(npy_reader *reader, double *values, size_t count);

/* The same, as the file has them. */
bool npy_read_raw(npy_reader *reader, void *bytes, size_t count);

/* Reports any error in the file, leaving `why` alone if there was none. */
bool npy_close(npy_reader *reader, failure *why);
