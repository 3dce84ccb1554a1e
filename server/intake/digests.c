#include "server/intake/digests.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/sha256.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Does nothing for inline text, or for a file that is still to be written. */
static bool ensure_digest(const digest_table *table, const char *key, const file_field *file, failure *why)
{
    const phrase name = reference_name(file);
    const char *const path = json_string_at(table->paths, name.text);
    if (path == NULL || json_object_get(table->known, name.text) != NULL) {
        return true;
    }
    sha256_text digest;
    if (!sha256_of_file(path, table->reading->keep_going, table->reading->context, &digest, why)) {
        blame_within(why, key);
        return blame_outermost(why);
    }
    json_object_set_new(table->known, name.text, json_string(digest.text));
    return true;
}

static bool check_one(const digest_table *table, const char *key, const file_field *file, failure *why)
{
    if (!ensure_digest(table, key, file, why)) {
        return false;
    }
    const phrase name = reference_name(file);
    const char *const found = json_string_at(table->known, name.text);
    if (found == NULL || strcasecmp(found, file->sha256) == 0) {
        return true;
    }
    fail(why, FAIL_INVALID, key,
         "%s names a file with sha256 %s, but %s %s has %s; upload the file that was meant, and name that",
         key, file->sha256, file->upload != 0 ? "upload" : "job", name.text, found);
    return blame_outermost(why);
}

bool digests_check(const digest_table *table, const job_spec *spec, failure *why)
{
    for (int i = 0; i < spec->inputs.count; i++) {
        const file_field *const file = spec->inputs.named[i].file;
        if (file->sha256 != NULL && !check_one(table, spec->inputs.named[i].key, file, why)) {
            return false;
        }
    }
    return true;
}

bool digests_record(const digest_table *table, const job_spec *spec, json_t *recorded, failure *why)
{
    for (int i = 0; i < spec->inputs.count; i++) {
        const char *const key = spec->inputs.named[i].key;
        const file_field *const file = spec->inputs.named[i].file;
        if (file->upload == 0 && file->job == 0) {
            continue;
        }
        if (!ensure_digest(table, key, file, why)) {
            return false;
        }
        const size_t outermost = strcspn(key, ".");
        json_object_setn_new(recorded, key, outermost,
                             digests_added_to(table->known, json_object_getn(recorded, key, outermost)));
    }
    return true;
}
