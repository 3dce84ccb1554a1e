/* GET /v1/usage */
#include "protocol/base/clock.h"
#include "server/api/handlers.h"
#include "server/http/reply.h"
#include "server/store/ledger.h"

#include <string.h>
#include <time.h>

/* Leaves `day` alone if it is absent. */
static bool read_day(const request *self, const char *key, int64_t *day, failure *why)
{
    const char *const text = request_query(self, key);
    if (text == NULL) {
        return true;
    }
    struct tm date = {0};
    char rewritten[32] = "";
    if (strptime(text, "%F", &date) != NULL) {
        /* timegm turns 30 February into a day of March, which then differs from the text. */
        *day = timegm(&date) * 1000000 / MICROSECONDS_A_DAY;
        strftime(rewritten, sizeof rewritten, "%F", &date);
    }
    return (strlen(text) == strlen("2026-01-31") && strcmp(rewritten, text) == 0) ||
           fail(why, FAIL_INVALID, NULL, "%s must be a date such as 2026-01-31, not \"%.60s\"", key, text);
}

static void on_read(void *context, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(context, why);
    } else {
        reply_json(context, MHD_HTTP_OK, json_pack("{s:O}", "users", rows));
    }
}

void handle_usage(request *self)
{
    day_range days = {INT64_MIN, INT64_MAX};
    failure why;
    if (!read_day(self, "since", &days.first, &why) || !read_day(self, "until", &days.last, &why)) {
        reply_problem(self, &why);
    } else if (days.first > days.last) {
        refuse(self, FAIL_INVALID, "since is later than until");
    } else {
        ledger_read(self->api->store, self->caller.who->name, self->caller.is_admin, days,
                    (store_listener){on_read, self});
    }
}
