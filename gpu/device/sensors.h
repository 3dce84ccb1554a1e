/* A GPU's own readings, from the driver's NVML library. They cover every program on the card. */
#pragma once

#include "protocol/base/failure.h"

typedef struct sensors sensors;

/* They last as long as the process. NULL on failure. */
sensors *sensors_open(const char *pci_bus_id, failure *why);

/* utilization (0 to 1), memory_used, temperature_c, power_w and power_limit_w; each may be null. */
json_t *sensors_read(const sensors *self);
