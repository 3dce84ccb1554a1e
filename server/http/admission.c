#include "server/http/admission.h"

#include "server/http/reply.h"
#include "server/users/identity.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static void on_identified(void *context, const caller *found, const failure *why)
{
    request *const self = context;
    const int64_t most = self->owner->settings.max_requests;
    if (found == NULL) {
        reply_problem(self, why);
    } else if (self->route->access == FOR_ADMINS && !found->is_admin) {
        refuse(self, FAIL_FORBIDDEN, "only an administrator may do that, and you are %s", found->who->name);
    } else if (found->who->requests >= most) {
        refuse(self, FAIL_QUOTA, "you have %" PRId64 " requests open, which is the most allowed", most);
    } else {
        self->asking = *found;
        found->who->requests++;
        self->admitted(self);
    }
}

static const char *bearer_token(const request *self)
{
    static const char SCHEME[] = "Bearer ";
    const char *const header = request_header(self, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header == NULL || strncasecmp(header, SCHEME, strlen(SCHEME)) != 0) {
        return NULL;
    }
    return header + strlen(SCHEME) + strspn(header + strlen(SCHEME), " ");
}

void admission_begin(request *self)
{
    const identity_listener listener = {on_identified, self};
    if (self->route->access == FOR_ANYONE) {
        self->admitted(self);
    } else if (self->peer->is_local) {
        identity_of_peer(self->owner, self->peer->uid, listener);
    } else if (self->owner->settings.auth == AUTH_NONE) {
        on_identified(self, &(caller){users_find(&self->owner->users, LOCAL_USER), .is_admin = true}, NULL);
    } else if (bearer_token(self) != NULL) {
        identity_of_token(self->owner, bearer_token(self), listener);
    } else {
        refuse(
            self, FAIL_UNAUTHORIZED,
            "send \"Authorization: Bearer TOKEN\". On the server, gpusimctl token create prints one, which "
            "gpusimctl takes from $GPUSIM_TOKEN");
    }
}

void admission_end(request *self)
{
    if (self->asking.who != NULL) {
        self->asking.who->requests--;
    }
}
