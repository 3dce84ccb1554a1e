#include "server/http/auth.h"

#include "protocol/base/memory.h"
#include "server/http/address.h"
#include "server/http/reply.h"
#include "server/users/login.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define HOW_TO_SHARE                                                                                    \
    "To share a server, start gpusimd with --socket PATH: users are then known by their login on that " \
    "socket, and by a token on TCP"

bool auth_check_source(const request *self, failure *why)
{
    static const char *const PROXY_HEADERS[] = {"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"};
    const bool is_authenticated =
        self->connection->list->is_unix || self->http->runtime->settings.auth == AUTH_TOKEN;
    for (size_t i = 0; !is_authenticated && i < COUNT_OF(PROXY_HEADERS); i++) {
        if (request_header(self, PROXY_HEADERS[i]) != NULL) {
            return fail(
                why, FAIL_FORBIDDEN, NULL,
                "the header %s shows a proxy, and this daemon cannot tell who is behind it. " HOW_TO_SHARE,
                PROXY_HEADERS[i]);
        }
    }
    return address_check_origin(request_header(self, MHD_HTTP_HEADER_HOST),
                                request_header(self, MHD_HTTP_HEADER_ORIGIN), is_authenticated, why);
}

static void on_identified(void *context, const caller *found, const failure *why)
{
    request *const self = context;
    const int64_t max_requests = self->http->runtime->settings.max_requests;
    if (found == NULL) {
        reply_problem(self, why);
    } else if (self->route->access == FOR_ADMINS && !found->is_admin) {
        refuse(self, FAIL_FORBIDDEN, "only an administrator may do that, and you are %s", found->who->name);
    } else if (found->who->requests >= max_requests) {
        refuse(self, FAIL_QUOTA, "you have %" PRId64 " requests open, which is the most allowed",
               max_requests);
    } else {
        self->caller = *found;
        found->who->requests++;
        LIST_INSERT_HEAD(&found->who->open_requests, self, link);
        self->on_authorized(self);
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

static void authorize_as_local(request *self)
{
    on_identified(self, &(caller){users_find(self->http->identities->users, LOCAL_USER), .is_admin = true},
                  NULL);
}

static void authorize_owner_only(request *self)
{
    if (!connection_find_owner(self->connection)) {
        refuse(self, FAIL_FORBIDDEN,
               "this daemon is personal, and no account on its machine has the other end of this connection "
               "open. " HOW_TO_SHARE);
    } else if (!uid_is_privileged(self->connection->uid)) {
        refuse(self, FAIL_FORBIDDEN,
               "this daemon is personal: it serves only the account that started it, and you are uid "
               "%u. " HOW_TO_SHARE,
               self->connection->uid);
    } else {
        authorize_as_local(self);
    }
}

void auth_begin(request *self, request_handler *then)
{
    const int auth = self->http->runtime->settings.auth;
    self->on_authorized = then;
    const identity_listener listener = {on_identified, self};
    if (self->route->access == FOR_ANYONE) {
        self->on_authorized(self);
    } else if (self->connection->list->is_unix) {
        identity_of_peer(self->http->identities, self->connection->uid, listener);
    } else if (auth == AUTH_NONE) {
        authorize_as_local(self);
    } else if (auth == AUTH_PERSONAL) {
        authorize_owner_only(self);
    } else if (bearer_token(self) != NULL) {
        identity_of_token(self->http->identities, bearer_token(self), listener);
    } else {
        refuse(
            self, FAIL_UNAUTHORIZED,
            "send \"Authorization: Bearer TOKEN\". On the server, gpusimctl token create prints one, which "
            "gpusimctl takes from $GPUSIM_TOKEN");
    }
}

void auth_end(request *self)
{
    if (self->caller.who != NULL) {
        self->caller.who->requests--;
        LIST_REMOVE(self, link);
    }
}

/* A request leaves the list only when MHD next runs, so none does during this walk. */
void auth_revoke(const request *revoking, const user *bearer, int64_t token)
{
    request *open = NULL;
    LIST_FOREACH (open, &bearer->open_requests, link) {
        if (open->caller.token != token || open == revoking) {
            continue;
        }
        open->caller.is_revoked = true;
        if (open->interrupt != NULL) {
            open->interrupt(open->interrupt_context);
        } else {
            connection_shut_down(open->connection);
        }
    }
}

bool auth_refuse_if_revoked(request *self)
{
    failure why;
    if (caller_check_token(&self->caller, &why)) {
        return false;
    }
    reply_problem(self, &why);
    return true;
}
