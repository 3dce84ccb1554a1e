#include "protocol/formats/memo.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

static const char DOCUMENTS[] = "documents";

/* Inline text is known by its address, since the sweep holds it for as long as the memo lasts. */
static char *full_key(const source_location *file, const char *query)
{
    return must_format("%s|%p|%s", query, (const void *)file->text, file->path != NULL ? file->path : "");
}

static json_t *look_up(const json_t *entries, const source_location *file, const char *query)
{
    char *const key = full_key(file, query);
    json_t *const entry = json_object_get(entries, key);
    free(key);
    return entry;
}

static void insert(json_t *entries, const source_location *file, const char *query, json_t *entry)
{
    char *const key = full_key(file, query);
    json_object_set_new_nocheck(entries, key, entry);
    free(key);
}

bool memo_recall(const source_location *file, const char *query, void *value, size_t size)
{
    const char *const bytes = json_string_value(look_up(file->memo, file, query));
    if (bytes != NULL) {
        memcpy(value, bytes, size);
    }
    return bytes != NULL;
}

void memo_keep(const source_location *file, const char *query, const void *value, size_t size)
{
    if (file->memo != NULL) {
        insert(file->memo, file, query, json_stringn_nocheck(value, size));
    }
}

json_t *memo_recall_document(const source_location *file)
{
    return json_incref(look_up(json_object_get(file->memo, DOCUMENTS), file, ""));
}

void memo_keep_document(const source_location *file, json_t *document)
{
    if (file->memo != NULL && document != NULL) {
        json_t *const only = json_object();
        insert(only, file, "", json_incref(document));
        json_object_set_new(file->memo, DOCUMENTS, only);
    }
}
