/* Lets a test see which kernel a dispatch chose, since the fast and the plain ones give the same bits. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Called on the launching thread. The name is a string literal, such as "life/strips". */
typedef void launch_observer(const char *kernel);

/* For the whole process. Set it while no job is running. */
void set_launch_observer(launch_observer *observer);

void trace_launch(const char *kernel);

#ifdef __cplusplus
}
#endif
