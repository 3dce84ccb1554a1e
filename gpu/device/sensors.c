/* NVML comes with the driver, and its header may be missing, so the little that is used is declared here. */
#include "gpu/device/sensors.h"

#include "gpu/device/library.h"
#include "protocol/base/memory.h"

#include <stdlib.h>

enum {
    NVML_SUCCESS = 0,
    NVML_TEMPERATURE_GPU = 0
};

typedef struct nvml_device *nvml_device;

typedef struct {
    unsigned gpu_percent;
    unsigned memory_percent;
} nvml_utilization;

typedef struct {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
} nvml_memory;

struct sensors {
    nvml_device card;
    int (*start)(void);
    const char *(*explain)(int status);
    int (*find_card)(const char *pci_bus_id, nvml_device *card);
    int (*utilization)(nvml_device card, nvml_utilization *rates);
    int (*memory)(nvml_device card, nvml_memory *bytes);
    int (*temperature)(nvml_device card, int sensor, unsigned *celsius);
    int (*power)(nvml_device card, unsigned *milliwatts);
    int (*power_limit)(nvml_device card, unsigned *milliwatts);
};

static bool load(sensors *self, failure *why)
{
    const library_function functions[] = {
        {"nvmlInit_v2", (void **)&self->start},
        {"nvmlErrorString", (void **)&self->explain},
        {"nvmlDeviceGetHandleByPciBusId_v2", (void **)&self->find_card},
        {"nvmlDeviceGetUtilizationRates", (void **)&self->utilization},
        {"nvmlDeviceGetMemoryInfo", (void **)&self->memory},
        {"nvmlDeviceGetTemperature", (void **)&self->temperature},
        {"nvmlDeviceGetPowerUsage", (void **)&self->power},
        {"nvmlDeviceGetEnforcedPowerLimit", (void **)&self->power_limit},
    };
    return library_load("libnvidia-ml.so.1", functions, COUNT_OF(functions), why);
}

static bool find_card(sensors *self, const char *pci_bus_id, failure *why)
{
    int status = self->start();
    if (status == NVML_SUCCESS) {
        status = self->find_card(pci_bus_id, &self->card);
    }
    return status == NVML_SUCCESS || fail(why, FAIL_UNAVAILABLE, NULL, "NVML: %s", self->explain(status));
}

sensors *sensors_open(const char *pci_bus_id, failure *why)
{
    sensors *const self = must_allocate(sizeof *self);
    if (!load(self, why) || !find_card(self, pci_bus_id, why)) {
        free(self);
        return NULL;
    }
    return self;
}

static json_t *read_watts(const sensors *self, int (*ask)(nvml_device card, unsigned *milliwatts))
{
    unsigned milliwatts = 0;
    return ask(self->card, &milliwatts) == NVML_SUCCESS ? json_real(milliwatts / 1e3) : NULL;
}

json_t *sensors_read(const sensors *self)
{
    nvml_utilization rates;
    nvml_memory bytes;
    unsigned celsius = 0;
    const bool has_rates = self->utilization(self->card, &rates) == NVML_SUCCESS;
    const bool has_bytes = self->memory(self->card, &bytes) == NVML_SUCCESS;
    const bool has_celsius = self->temperature(self->card, NVML_TEMPERATURE_GPU, &celsius) == NVML_SUCCESS;
    // clang-format off
    return json_pack("{s:o?, s:o?, s:o?, s:o?, s:o?}",
                     "utilization", has_rates ? json_real(rates.gpu_percent / 100.0) : NULL,
                     "memory_used", has_bytes ? json_integer((json_int_t)bytes.used) : NULL,
                     "temperature_c", has_celsius ? json_integer(celsius) : NULL,
                     "power_w", read_watts(self, self->power),
                     "power_limit_w", read_watts(self, self->power_limit));
    // clang-format on
}
