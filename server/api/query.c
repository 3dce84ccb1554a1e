#include "server/api/query.h"

#include "protocol/base/number.h"
#include "server/http/reply.h"

#include <inttypes.h>

static const double MAX_WAIT_SECONDS = 3600;

bool query_read_positive(const request *self, const char *key, int64_t max, int64_t *value, failure *why)
{
    const char *const text = request_query(self, key);
    whole_number number;
    if (text == NULL) {
        return true;
    }
    if (number_read_whole(text, &number) != NUMBER_OK || number.negative || number.magnitude == 0 ||
        number.magnitude > (uint64_t)max) {
        return fail(why, FAIL_INVALID, NULL, "%s must be a whole number from 1 to %" PRId64 ", not \"%.60s\"",
                    key, max, text);
    }
    *value = (int64_t)number.magnitude;
    return true;
}

bool query_read_wait(request *self, double *seconds)
{
    const char *const text = request_query(self, "wait");
    *seconds = 0;
    if (text != NULL && !(number_read_real(text, seconds) && *seconds >= 0 && *seconds <= MAX_WAIT_SECONDS)) {
        refuse(self, FAIL_INVALID, "wait must be a number of seconds from 0 to %g, not \"%.60s\"",
               MAX_WAIT_SECONDS, text);
        return false;
    }
    return true;
}
