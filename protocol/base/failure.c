#include "protocol/base/failure.h"

#include "protocol/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int status;
} CODES[] = {
#define X(code, name, status) [code] = {name, status},
    FAILURE_CODES(X)
#undef X
};

bool blame(failure *why, const char *field)
{
    snprintf(why->field, sizeof why->field, "%s", field != NULL ? field : "");
    text_make_utf8(why->field);
    return false;
}

bool fail(failure *why, failure_code code, const char *field, const char *format, ...)
{
    /* Formatted apart, since an argument may be the detail that this replaces. */
    char detail[sizeof why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    text_make_utf8(detail);
    text_reveal(why->detail, sizeof why->detail, detail);
    why->code = code;
    return blame(why, field);
}

bool blame_within(failure *why, const char *field)
{
    return fail(why, why->code, field, "%s: %s", field, why->detail);
}

bool blame_outermost(failure *why)
{
    why->field[strcspn(why->field, ".")] = '\0';
    return false;
}

bool fail_errno(failure *why, const char *format, ...)
{
    const int error = errno;
    char action[sizeof why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    return fail(why, FAIL_STORAGE, NULL, "%s: %s", action, strerror(error));
}

const char *failure_name(failure_code code)
{
    return CODES[code].name;
}

int failure_status(failure_code code)
{
    return CODES[code].status;
}

json_t *failure_to_json(const failure *why)
{
    return json_pack("{s:s, s:s}", "code", failure_name(why->code), "detail", why->detail);
}
