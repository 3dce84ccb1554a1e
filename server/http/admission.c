#include "server/http/admission.h"

#include "protocol/base/memory.h"
#include "server/http/address.h"
#include "server/http/reply.h"
#include "server/users/identity.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define HOW_TO_SHARE                                                                                    \
    "To share a server, start gpusimd with --socket PATH: users are then known by their login on that " \
    "socket, and by a token on TCP"

bool admission_validate_source(const request *self, failure *why)
{
    static const char *const PROXY_HEADERS[] = {"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"};
    const bool is_authenticated = self->peer->is_local || self->owner->settings.auth == AUTH_TOKEN;
    for (size_t i = 0; !is_authenticated && i < COUNT_OF(PROXY_HEADERS); i++) {
        if (request_header(self, PROXY_HEADERS[i]) != NULL) {
            return fail(
                why, FAIL_FORBIDDEN, NULL,
                "the header %s shows a proxy, and this daemon cannot tell who is behind it. " HOW_TO_SHARE,
                PROXY_HEADERS[i]);
        }
    }
    return address_check_site(request_header(self, MHD_HTTP_HEADER_HOST),
                              request_header(self, MHD_HTTP_HEADER_ORIGIN), is_authenticated, why);
}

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
        LIST_INSERT_HEAD(&found->who->open_requests, self, link);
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

static void admit_as_local(request *self)
{
    on_identified(self, &(caller){users_find(&self->owner->users, LOCAL_USER), .is_admin = true}, NULL);
}

static void admit_owner_alone(request *self)
{
    if (!peer_find_owner(self->peer)) {
        refuse(self, FAIL_FORBIDDEN,
               "this daemon is personal, and no account on its machine has the other end of this connection "
               "open. " HOW_TO_SHARE);
    } else if (!identity_is_privileged(self->peer->uid)) {
        refuse(self, FAIL_FORBIDDEN,
               "this daemon is personal: it serves only the account that started it, and you are uid "
               "%u. " HOW_TO_SHARE,
               self->peer->uid);
    } else {
        admit_as_local(self);
    }
}

void admission_begin(request *self)
{
    const identity_listener listener = {on_identified, self};
    if (self->route->access == FOR_ANYONE) {
        self->admitted(self);
    } else if (self->peer->is_local) {
        identity_of_peer(self->owner, self->peer->uid, listener);
    } else if (self->owner->settings.auth == AUTH_NONE) {
        admit_as_local(self);
    } else if (self->owner->settings.auth == AUTH_PERSONAL) {
        admit_owner_alone(self);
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
        LIST_REMOVE(self, link);
    }
}

/* A request leaves the list only when MHD next runs, so none does during this walk. */
void admission_revoke(const request *revoking, const user *bearer, int64_t token)
{
    request *open = NULL;
    LIST_FOREACH (open, &bearer->open_requests, link) {
        if (open->asking.token != token || open == revoking) {
            continue;
        }
        open->is_revoked = true;
        if (open->interrupt != NULL) {
            open->interrupt(open->interrupt_context);
        } else {
            peer_hang_up(open->peer);
        }
    }
}

bool admission_refuse_if_revoked(request *self)
{
    if (self->is_revoked) {
        refuse(self, FAIL_UNAUTHORIZED, "the token has been revoked; gpusimctl token create makes another");
    }
    return self->is_revoked;
}
