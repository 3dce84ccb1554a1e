#include "server/intake/digests.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/base/sha256.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    CHUNK_BYTES = 1 << 16
};

static bool hash_file(const char *path, const source_location *reading, sha256_text *digest, failure *why)
{
    FILE *const file = fopen(path, "re");
    if (file == NULL) {
        return fail_errno(why, "cannot open the file");
    }
    gnutls_hash_hd_t hash = sha256_begin();
    char chunk[CHUNK_BYTES];
    bool ok = true;
    while (ok && !feof(file)) {
        gnutls_hash(hash, chunk, fread(chunk, 1, sizeof chunk, file));
        if (ferror(file)) {
            ok = fail_errno(why, "cannot read the file");
        } else if (!reading->keep_going(reading->context)) {
            ok = fail(why, FAIL_CANCELLED, NULL, "reading was interrupted");
        }
    }
    *digest = sha256_end(hash);
    fclose(file);
    return ok;
}

/* Does nothing for inline text, or for a file that is still to be written. */
static bool ensure_digest(const digest_table *table, const char *key, const file_field *file, failure *why)
{
    const phrase name = reference_name(file);
    const char *const path = json_string_at(table->paths, name.text);
    if (path == NULL || json_object_get(table->known, name.text) != NULL) {
        return true;
    }
    sha256_text digest;
    if (!hash_file(path, table->reading, &digest, why)) {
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
