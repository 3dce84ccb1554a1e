#include "server/users/identity.h"

#include "protocol/base/clock.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/store/accounts.h"

#include <gnutls/crypto.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SECRET_BYTES = 32,
    LONGEST_NAME = 64,
    MAX_GROUPS = 4096,
    ENTRY_BYTES = 1 << 20 /* a large group lists all its members */
};

static const double REMEMBERED_SECONDS = 60;

typedef struct {
    service *owner;
    identity_listener listener;
    token_text key; /* a uid's digits, or a token's digest */
    int64_t generation;
    bool is_token;
    int64_t token_id;
    uid_t uid;
    char *name;
    bool is_admin;
} inquiry;

static token_text hex_of(const char *prefix, unsigned char bytes[SECRET_BYTES])
{
    token_text hex;
    size_t room = sizeof hex.text - strlen(prefix);
    gnutls_hex_encode(&(gnutls_datum_t){bytes, SECRET_BYTES}, stpcpy(hex.text, prefix), &room);
    return hex;
}

token_text token_generate(void)
{
    unsigned char secret[SECRET_BYTES];
    if (gnutls_rnd(GNUTLS_RND_KEY, secret, sizeof secret) != 0) {
        abort(); /* the system has no randomness */
    }
    return hex_of("gpusim_", secret);
}

token_text digest_of(const void *bytes, size_t length)
{
    unsigned char digest[SECRET_BYTES];
    gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, length, digest);
    return hex_of("", digest);
}

bool is_user_name(const char *name)
{
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@$\\");
    return length > 0 && length <= LONGEST_NAME && name[length] == '\0';
}

static bool find_group(const char *name, gid_t *id)
{
    char *const buffer = must_allocate(ENTRY_BYTES);
    struct group entry;
    struct group *found = NULL;
    getgrnam_r(name, &entry, buffer, ENTRY_BYTES, &found);
    *id = found != NULL ? entry.gr_gid : 0;
    free(buffer);
    return found != NULL;
}

bool identity_check_group(const settings *chosen, failure *why)
{
    gid_t id = 0;
    return chosen->admin_group == NULL || find_group(chosen->admin_group, &id) ||
           fail(why, FAIL_INVALID, NULL, "admin_group names \"%.60s\", and there is no such group",
                chosen->admin_group);
}

static bool is_in_group(const struct passwd *account, const char *group)
{
    gid_t wanted = 0;
    gid_t groups[MAX_GROUPS];
    int count = MAX_GROUPS;
    if (group == NULL || !find_group(group, &wanted) ||
        getgrouplist(account->pw_name, account->pw_gid, groups, &count) < 0) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        if (groups[i] == wanted) {
            return true;
        }
    }
    return false;
}

bool identity_is_privileged(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

static void look_up_account(void *context)
{
    inquiry *const self = context;
    char *const buffer = must_allocate(ENTRY_BYTES);
    struct passwd entry;
    struct passwd *found = NULL;
    if (self->is_token) {
        getpwnam_r(self->name, &entry, buffer, ENTRY_BYTES, &found);
    } else {
        getpwuid_r(self->uid, &entry, buffer, ENTRY_BYTES, &found);
        self->name = must_copy(found != NULL && is_user_name(entry.pw_name) ? entry.pw_name : self->key.text);
        self->is_admin = identity_is_privileged(self->uid);
    }
    if (found != NULL) {
        self->is_admin =
            identity_is_privileged(entry.pw_uid) || is_in_group(&entry, self->owner->settings.admin_group);
    }
    free(buffer);
}

static void tell(const inquiry *self, const char *name, bool is_admin, int64_t token_id)
{
    const caller found = {users_find(&self->owner->users, name), is_admin, token_id};
    self->listener.callback(self->listener.context, &found, NULL);
}

static void inquire(inquiry asked);

static void on_account_found(void *context)
{
    inquiry *const self = context;
    service *const owner = self->owner;

    if (self->is_token && self->generation != owner->identity_generation) {
        /* A token was revoked meanwhile, and it may be this one. */
        inquire((inquiry){owner, self->listener, self->key, .is_token = true});
    } else {
        json_object_set_new(owner->identities, self->key.text,
                            json_pack("{s:s, s:b, s:I, s:f}", "name", self->name, "admin", self->is_admin,
                                      "token", (json_int_t)self->token_id, "until",
                                      clock_seconds() + REMEMBERED_SECONDS));
        tell(self, self->name, self->is_admin, self->token_id);
    }
    free(self->name);
    free(self);
}

static void on_token_found(void *context, json_t *rows, const failure *trouble)
{
    inquiry *const self = context;
    self->name = must_copy(json_string_at(json_array_get(rows, 0), "user"));
    self->token_id = json_integer_at(json_array_get(rows, 0), "id");
    if (self->name != NULL) {
        service_offload(self->owner, look_up_account, on_account_found, self);
        return;
    }
    failure why = *trouble;
    if (rows != NULL) {
        fail(&why, FAIL_UNAUTHORIZED, NULL,
             "the token is not known, or has been revoked; gpusimctl token create makes one");
    }
    self->listener.callback(self->listener.context, NULL, &why);
    free(self);
}

static void inquire(inquiry asked)
{
    const json_t *const known = json_object_get(asked.owner->identities, asked.key.text);
    if (known != NULL && json_number_at(known, "until") > clock_seconds()) {
        tell(&asked, json_string_at(known, "name"), json_true_at(known, "admin"),
             json_integer_at(known, "token"));
        return;
    }
    inquiry *const self = must_allocate(sizeof *self);
    *self = asked;
    self->generation = asked.owner->identity_generation;
    if (self->is_token) {
        accounts_find_token(self->owner->store, self->key.text, (store_listener){on_token_found, self});
    } else {
        service_offload(self->owner, look_up_account, on_account_found, self);
    }
}

void identity_of_peer(service *owner, uid_t uid, identity_listener listener)
{
    inquiry asked = {owner, listener, .uid = uid};
    snprintf(asked.key.text, sizeof asked.key.text, "%u", uid);
    inquire(asked);
}

void identity_of_token(service *owner, const char *token, identity_listener listener)
{
    inquire((inquiry){owner, listener, digest_of(token, strlen(token)), .is_token = true});
}

void identity_forget_all(service *owner)
{
    owner->identity_generation++;
    json_object_clear(owner->identities);
}
