/* Takes eight flags at a time: a multiplication gathers them into a byte, and a table has that byte's places.
 */
#include "gpu/kinds/population/cpu/flagged.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

enum {
    GROUP = 8
};

static uint16_t places_of_bits[1 << GROUP][GROUP];

static void fill_table(void)
{
    for (int bits = 0; bits < 1 << GROUP; bits++) {
        int listed = 0;
        for (int place = 0; place < GROUP; place++) {
            places_of_bits[bits][listed] = (uint16_t)place;
            listed += bits >> place & 1;
        }
    }
}

int list_flagged(const uint8_t *flags, int count, uint16_t *places)
{
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_table);
    int listed = 0;
    for (int first = 0; first < count; first += GROUP) {
        uint64_t group = 0;
        memcpy(&group, flags + first, sizeof group);
        const uint64_t bits = le64toh(group) * UINT64_C(0x0102040810204080) >> 56;
#pragma omp simd
        for (int i = 0; i < GROUP; i++) {
            places[listed + i] = (uint16_t)(first + places_of_bits[bits][i]);
        }
        listed += (int)(group * UINT64_C(0x0101010101010101) >> 56); /* the sum of its bytes */
    }
    return listed;
}
