/* A job's warnings, as simulation.h declares them. */
#include "gpu/runtime/simulation.h"

#include <stdarg.h>

void run_warn(job_run *run, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *const detail = json_vsprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(run->warnings, json_pack("{s:s, s:o}", "code", code, "detail", detail));
}
