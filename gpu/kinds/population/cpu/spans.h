#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/population/ops/span.h"

void population_run_span_on_cpu(device_stream *stream, const span *plan);
