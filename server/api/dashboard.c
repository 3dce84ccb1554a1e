/* GET / and /dashboard/NAME */
#include "protocol/base/memory.h"
#include "server/api/handlers.h"
#include "server/base/assets.h"
#include "server/http/reply.h"

#include <string.h>

/* The page runs only its own scripts, talks only to this daemon, and is shown in no other site's frame. */
static const char POLICY[] = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
                             "form-action 'none'; frame-ancestors 'none'";

static const char *media_type_of(const char *name)
{
    static const char *const BY_SUFFIX[][2] = {{".html", "text/html; charset=utf-8"},
                                               {".css", "text/css; charset=utf-8"},
                                               {".js", "text/javascript; charset=utf-8"},
                                               {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < COUNT_OF(BY_SUFFIX); i++) {
        if (strcmp(strrchr(name, '.'), BY_SUFFIX[i][0]) == 0) {
            return BY_SUFFIX[i][1];
        }
    }
    return "application/octet-stream";
}

void handle_dashboard(request *self)
{
    const char *const name = self->name != NULL ? self->name : "index.html";
    const asset *file = DASHBOARD_ASSETS;
    while (file->name != NULL && strcmp(file->name, name) != 0) {
        file++;
    }
    if (file->name == NULL) {
        refuse(self, FAIL_NOT_FOUND, "the dashboard has no file \"%.60s\"", name);
        return;
    }
    reply_response(
        self, MHD_HTTP_OK,
        MHD_create_response_from_buffer(file->length, (void *)file->bytes, MHD_RESPMEM_PERSISTENT));
    reply_header(self, MHD_HTTP_HEADER_CONTENT_TYPE, "%s", media_type_of(file->name));
    reply_header(self, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    reply_header(self, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY, "%s", POLICY);
}
