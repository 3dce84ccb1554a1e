#include "server/base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void log_line(const char *format, ...)
{
    char line[MAX_LOG_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *next = line; *next != '\0'; next++) {
        if (iscntrl((unsigned char)*next)) {
            *next = '?';
        }
    }
    fprintf(stderr, "gpusimd: %s\n", line);
}
