#include "server/intake/digests.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    CHUNK_BYTES = 1 << 16
};

gnutls_hash_hd_t sha256_begin(void)
{
    gnutls_hash_hd_t hash = NULL;
    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256) != 0) {
        abort(); /* out of memory */
    }
    return hash;
}

sha256_text sha256_end(gnutls_hash_hd_t hash)
{
    unsigned char digest[SHA256_DIGITS / 2];
    gnutls_hash_deinit(hash, digest);
    sha256_text hex;
    gnutls_hex_encode(&(gnutls_datum_t){digest, sizeof digest}, hex.text, &(size_t){sizeof hex.text});
    return hex;
}

static bool hash_file(const char *path, const source_location *reading, sha256_text *digest, failure *why)
{
    FILE *const file = fopen(path, "re");
    if (file == NULL) {
        return fail_errno(why, "cannot open the file");
    }
    gnutls_hash_hd_t hash = sha256_begin();
    char chunk[CHUNK_BYTES];
    bool sound = true;
    while (sound && !feof(file)) {
        gnutls_hash(hash, chunk, fread(chunk, 1, sizeof chunk, file));
        if (ferror(file)) {
            sound = fail_errno(why, "cannot read the file");
        } else if (!reading->keep_going(reading->context)) {
            sound = fail(why, FAIL_CANCELLED, NULL, "reading was interrupted");
        }
    }
    *digest = sha256_end(hash);
    fclose(file);
    return sound;
}

/* Does nothing for inline text, or for a file that is still to be written. */
static bool learn(const digest_table *table, const char *key, const file_field *file, failure *why)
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
    if (!learn(table, key, file, why)) {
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
        if (!learn(table, key, file, why)) {
            return false;
        }
        const size_t outermost = strcspn(key, ".");
        json_object_setn_new(recorded, key, outermost,
                             digests_added_to(table->known, json_object_getn(recorded, key, outermost)));
    }
    return true;
}

/* NULL unless `value` is a reference, and its digest is known. */
static json_t *digest_for(const json_t *known, const json_t *value)
{
    file_field file = {0};
    return param_read_reference(value, &file) ? json_object_get(known, reference_name(&file).text) : NULL;
}

/* Readies the result of digests_added_to for a change. */
static json_t *unshare(json_t *result, json_t *original)
{
    if (result != original) {
        return result;
    }
    json_decref(result);
    return json_copy(original);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH */
json_t *digests_added_to(const json_t *known, json_t *value)
{
    json_t *result = json_incref(value);
    json_t *const digest = digest_for(known, value);
    if (digest != NULL) {
        result = unshare(result, value);
        json_object_set(result, "sha256", digest);
        return result;
    }
    const char *key = NULL;
    size_t index = 0;
    json_t *inner = NULL;
    json_object_foreach (value, key, inner) {
        json_t *const changed = digests_added_to(known, inner);
        if (changed != inner) {
            result = unshare(result, value);
            json_object_set(result, key, changed);
        }
        json_decref(changed);
    }
    json_array_foreach (value, index, inner) {
        json_t *const changed = digests_added_to(known, inner);
        if (changed != inner) {
            result = unshare(result, value);
            json_array_set(result, index, changed);
        }
        json_decref(changed);
    }
    return result;
}

/* `key` is that of a reference whose id or file is swept. It gets a table of digests, one for each file. */
static void add_table(const json_t *known, json_t *recorded, const sweep *family, const char *key)
{
    char *const table_key = must_format("%s.sha256", key);
    json_t *const given = spec_get_dotted(recorded, table_key);
    json_t *const table = json_is_object(given) ? json_copy(given) : json_object();
    for (int64_t index = 0; index < family->count; index++) {
        json_t *const child = sweep_child(family, index);
        file_field file = {0};
        if (param_read_reference(spec_get_dotted(child, key), &file)) {
            const phrase name = reference_name(&file);
            json_object_set(table, name.text, json_object_get(known, name.text));
        }
        json_decref(child);
    }
    if (json_object_size(table) > 0) {
        spec_set_dotted(recorded, table_key, json_incref(table));
    }
    json_decref(table);
    free(table_key);
}

json_t *digests_added_to_sweep(const json_t *known, json_t *document, const sweep *family)
{
    json_t *const recorded = unshare(digests_added_to(known, document), document);
    for (int axis = 0; axis < family->axis_count; axis++) {
        if (family->axes[axis].reference != NULL) {
            add_table(known, recorded, family, family->axes[axis].reference);
        }
    }
    return recorded;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_MAX_DEPTH */
void digests_collect(json_t *known, json_t *value)
{
    file_field file = {0};
    if (param_read_reference(value, &file) && file.sha256 != NULL) {
        json_object_set_new(known, reference_name(&file).text, json_string(file.sha256));
        return;
    }
    const char *key = NULL;
    json_t *inner = NULL;
    json_object_foreach (value, key, inner) {
        digests_collect(known, inner);
    }
}
