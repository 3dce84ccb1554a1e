/*
 * Mock GPUs, which do their work on the CPU. The linker puts these functions in place of device.c's.
 *
 * $GPUSIM_PRETEND names a file, which a test may replace at any time. It says what CUDA finds: "no driver",
 * "error 802" or "hang", or else it has a letter for each card: G for a good one, U for one that the build
 * cannot use, and B for one that is broken. Without the variable, the real GPUs are used.
 */
#include "gpu/device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int __real_device_count_gpus(failure *why);
int __wrap_device_count_gpus(failure *why);
bool __real_device_open(device *opened, backend type, int index, failure *why);
bool __wrap_device_open(device *opened, backend type, int index, failure *why);

typedef struct {
    char text[32];
} mock_setting;

static mock_setting read_mock_setting(const char *path)
{
    mock_setting found = {0};
    FILE *const file = fopen(path, "re");
    if (file == NULL || fgets(found.text, sizeof found.text, file) == NULL) {
        abort();
    }
    fclose(file);
    return found;
}

int __wrap_device_count_gpus(failure *why)
{
    const char *const path = getenv("GPUSIM_PRETEND");
    if (path == NULL) {
        return __real_device_count_gpus(why);
    }
    mock_setting found = read_mock_setting(path);
    for (; strcmp(found.text, "hang") == 0; found = read_mock_setting(path)) {
        usleep(50000);
    }
    if (strcmp(found.text, "no driver") == 0) {
        fail(why, FAIL_NOT_FOUND, NULL, "no NVIDIA driver is installed");
        return 0;
    }
    if (strcmp(found.text, "error 802") == 0) {
        fail(why, FAIL_DEVICE_FAULT, NULL, "CUDA: system not yet initialized");
        return 0;
    }
    return (int)strlen(found.text);
}

bool __wrap_device_open(device *opened, backend type, int index, failure *why)
{
    const char *const path = getenv("GPUSIM_PRETEND");
    if (path == NULL || type == BACKEND_CPU) {
        return __real_device_open(opened, type, index, why);
    }
    const mock_setting found = read_mock_setting(path);
    if (found.text[index] == 'U') {
        return fail(why, FAIL_UNSUPPORTED, NULL, "this build has no code for the pretended card");
    }
    if (found.text[index] != 'G') {
        return fail(why, FAIL_DEVICE_FAULT, NULL, "CUDA: the pretended card is broken");
    }
    const bool is_open = __real_device_open(opened, BACKEND_CPU, index, why);
    opened->architecture = 90;
    return is_open;
}
