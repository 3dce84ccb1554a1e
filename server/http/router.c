#include "server/http/router.h"

#include "protocol/base/text.h"
#include "server/http/reply.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ID_DIGITS = 18
};

static bool matches(request *self, const char *pattern, const char *path)
{
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '*') {
            self->name = path;
            return *path != '\0';
        }
        const size_t length = *pattern == '#' ? strspn(path, "0123456789") : *pattern == *path;
        if (length == 0 || length > MAX_ID_DIGITS) {
            return false;
        }
        if (*pattern == '#') {
            self->id = strtoll(path, NULL, 10);
        }
        path += length;
    }
    return *path == '\0' || strcmp(path, "/") == 0;
}

/* A mistyped or repeated filter would otherwise be ignored, and a mistyped `wait` return at once. */
static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                       const char *value)
{
    request *const self = context;
    const char *const *const known = self->route->query;
    bool is_known = *key == '\0';
    for (size_t i = 0; known[i] != NULL; i++) {
        is_known = is_known || strcmp(known[i], key) == 0;
    }
    if (!is_known) {
        refuse(self, FAIL_INVALID, "this route takes no parameter \"%.60s\"%s%s", key,
               known[0] != NULL ? ", only " : "", phrase_of_choices(known).text);
        return MHD_NO;
    }
    /* A lookup finds the same one each time, so any other is a repeat. */
    if (*key != '\0' && MHD_lookup_connection_value(self->mhd, kind, key) != value) {
        refuse(self, FAIL_INVALID, "%s is given more than once, and takes only one value", key);
        return MHD_NO;
    }
    return MHD_YES;
}

bool router_find(request *self, const char *method, const char *path)
{
    const char *const wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    char allowed[64] = "";
    for (const route *one = self->http->routes; one->method != NULL; one++) {
        if (!matches(self, one->pattern, path)) {
            continue;
        }
        if (strcmp(one->method, wanted) == 0) {
            self->route = one;
            if (one->query != NULL) {
                MHD_get_connection_values(self->mhd, MHD_GET_ARGUMENT_KIND, check_parameter, self);
            }
            return self->response == NULL;
        }
        const size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s", used > 0 ? ", " : "", one->method);
    }
    if (allowed[0] == '\0') {
        refuse(self, FAIL_NOT_FOUND, "there is no route %.100s; try %s", path, self->http->suggested_routes);
    } else {
        refuse(self, FAIL_METHOD_NOT_ALLOWED, "%.100s takes %s, not %.20s", path, allowed, method);
        reply_header(self, MHD_HTTP_HEADER_ALLOW, "%s", allowed);
    }
    return false;
}
