#include "protocol/formats/npy.h"

#include <inttypes.h>

enum {
    HEADER_BYTES = 192, /* a multiple of 64, as the format asks, with room for four dimensions */
    PREFIX_BYTES = 10
};

void npy_write_header(FILE *file, const char *dtype, const int64_t *shape, int dimensions)
{
    const unsigned char prefix[PREFIX_BYTES] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_BYTES - PREFIX_BYTES, 0};
    fwrite(prefix, 1, sizeof prefix, file);
    int written = PREFIX_BYTES + fprintf(file, "{'descr': '%s', 'fortran_order': False, 'shape': (", dtype);
    for (int axis = 0; axis < dimensions; axis++) {
        written += fprintf(file, "%" PRId64 ", ", shape[axis]);
    }
    fprintf(file, "%-*s\n", HEADER_BYTES - written - 1, ")}");
}
