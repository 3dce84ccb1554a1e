#include "tests/faulty/kernel.h"

static __global__ void write_to(int *address)
{
    *address = 1;
}

void launch_illegal_access(device_stream *stream)
{
    write_to<<<1, 1, 0, stream->cuda>>>(nullptr);
}
