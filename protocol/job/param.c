#include "protocol/job/param.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's groups */
const param *params_find(const param *table, const char *key, size_t *offset)
{
    for (const param *row = table; row->key != NULL; row++) {
        const param *found = strcmp(row->key, key) == 0 ? row : NULL;
        if (row->type == PARAM_GROUP) {
            found = params_find(row->members, key, offset);
        }
        if (found != NULL) {
            if (offset != NULL) {
                *offset += row->offset;
            }
            return found;
        }
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's groups */
void params_guess_key(const param *table, text_guess *guess)
{
    for (const param *row = table; row->key != NULL; row++) {
        if (row->type == PARAM_GROUP) {
            params_guess_key(row->members, guess);
        } else {
            text_guess_consider(guess, row->key);
        }
    }
}

bool param_is_limited(const param *row)
{
    return row->min != 0 || row->max != 0;
}

bool param_drop(origin *field, const char *key, const char *reason, failure *why)
{
    if (*field == GIVEN) {
        return fail(why, FAIL_INVALID, key, "%s does not apply %s; leave it out", key, reason);
    }
    *field = ABSENT;
    return true;
}

void param_default(integer_field *field, int64_t value)
{
    if (field->origin == ABSENT) {
        *field = (integer_field){DEFAULTED, value};
    }
}

void param_draw_seed(seed_field *seed)
{
    if (seed->origin != ABSENT) {
        return;
    }
    if (getentropy(&seed->value, sizeof seed->value) != 0) {
        abort(); /* only on a kernel from before 2014 */
    }
    *seed = (seed_field){DEFAULTED, seed->value >> 11};
}
