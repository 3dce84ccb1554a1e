#include "gpu/device/launch_trace.h"

#include <stddef.h>

static launch_observer *current_observer;

void set_launch_observer(launch_observer *observer)
{
    current_observer = observer;
}

void trace_launch(const char *kernel)
{
    if (current_observer != NULL) {
        current_observer(kernel);
    }
}
