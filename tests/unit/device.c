#include "gpu/device/device.h"
#include "tests/support/checks.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    THREADS = 2
};

static void *trim_with_the_others(void *cpu)
{
    static atomic_int arrived;
    arrived++;
    while (arrived < THREADS) {
    }
    device_trim(cpu);
    return NULL;
}

/* Only a sanitized build, in which glibc's allocator lies unused, can fail this. */
Test(device, jobs_that_park_together_can_each_give_back_memory)
{
    device cpu;
    failure why = {0};
    cr_assert(device_open(&cpu, BACKEND_CPU, 0, &why), "%s", why.detail);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        cr_assert(pthread_create(&threads[i], NULL, trim_with_the_others, &cpu) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    cr_assert(device_self_test(&cpu, &why), "%s", why.detail);
}
