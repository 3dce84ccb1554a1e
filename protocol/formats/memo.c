#include "protocol/formats/memo.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

static const char DOCUMENTS[] = "documents";

/* Inline text is known by its address, since the sweep holds it for as long as the memo lasts. */
static char *heading_of(const source_location *file, const char *question)
{
    return must_format("%s|%p|%s", question, (const void *)file->text, file->path != NULL ? file->path : "");
}

static json_t *look_up(const json_t *entries, const source_location *file, const char *question)
{
    char *const heading = heading_of(file, question);
    json_t *const entry = json_object_get(entries, heading);
    free(heading);
    return entry;
}

static void enter(json_t *entries, const source_location *file, const char *question, json_t *entry)
{
    char *const heading = heading_of(file, question);
    json_object_set_new_nocheck(entries, heading, entry);
    free(heading);
}

bool memo_recall(const source_location *file, const char *question, void *finding, size_t size)
{
    const char *const bytes = json_string_value(look_up(file->memo, file, question));
    if (bytes != NULL) {
        memcpy(finding, bytes, size);
    }
    return bytes != NULL;
}

void memo_keep(const source_location *file, const char *question, const void *finding, size_t size)
{
    if (file->memo != NULL) {
        enter(file->memo, file, question, json_stringn_nocheck(finding, size));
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
        enter(only, file, "", json_incref(document));
        json_object_set_new(file->memo, DOCUMENTS, only);
    }
}
