#include "server/intake/child_rows.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/jobs/layers.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_SHOWN_BYTES = 80,
    PAGE_BYTES = 1 << 20 /* past which a page takes no more children */
};

/* A list's rows must stay small, and a swept value can be a whole file. */
static json_t *abridged(json_t *value)
{
    char *const text = json_is_string(value) ? must_copy(json_string_value(value)) : json_write(value);
    json_t *shown = NULL;
    if (strlen(text) <= MAX_SHOWN_BYTES) {
        shown = json_incref(value);
    } else {
        size_t length = MAX_SHOWN_BYTES;
        while (((unsigned char)text[length] & 0xC0) == 0x80) { /* within a character of UTF-8 */
            length--;
        }
        shown = json_sprintf("%.*s…", (int)length, text);
    }
    free(text);
    return shown;
}

static json_t *swept_values(const sweep *parent, int64_t index)
{
    json_t *const values = json_object();
    for (int axis = 0; axis < parent->axis_count; axis++) {
        json_object_set_new(values, parent->axes[axis].key, abridged(sweep_value(parent, index, axis)));
    }
    if (sweep_has_replicates(parent)) {
        json_object_set_new(values, "replicate", json_integer(index % parent->replicates.value));
    }
    return values;
}

static json_t *child_row(const json_t *base, const sweep *parent, const resolved_job *child)
{
    return json_pack("[o, o?, I, O?, O, o, o]", layer_above(base, child->spec), needs_to_json(&child->needs),
                     (json_int_t)child->output_bytes, json_object_get(child->spec, "name"), child->inputs,
                     resolved_job_submitted(child, base), swept_values(parent, child->index));
}

static children_page *page_with_room(new_job *record, int64_t index)
{
    children_page *page = record->page_count > 0 ? &record->pages[record->page_count - 1] : NULL;
    if (page == NULL || page->count == STORE_BULK_ROWS || page->length > PAGE_BYTES) {
        record->pages = must_grow(record->pages, record->page_count, sizeof *record->pages);
        page = &record->pages[record->page_count++];
        *page = (children_page){.first = index};
    }
    return page;
}

/* Rows are kept as text, which takes a tenth of the memory of parsed JSON. */
size_t child_rows_add(new_job *record, const sweep *parent, const resolved_job *child)
{
    json_t *const row = child_row(record->base, parent, child);
    char *const text = json_write(row);
    const size_t length = strlen(text);
    children_page *const page = page_with_room(record, child->index);
    page->text = must_resize(page->text, page->length + length + sizeof ",]");
    page->length +=
        (size_t)sprintf(page->text + page->length, "%c%s]", page->count == 0 ? '[' : ',', text) - 1;
    page->count++;
    free(text);
    json_decref(row);
    return length;
}
