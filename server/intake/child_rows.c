#include "server/intake/child_rows.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "server/jobs/layers.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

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
        const char *const cut_character = (const char *)u8_check((const uint8_t *)text, MAX_SHOWN_BYTES);
        const int length = cut_character != NULL ? (int)(cut_character - text) : MAX_SHOWN_BYTES;
        shown = json_sprintf("%.*s…", length, text);
    }
    free(text);
    return shown;
}

child_rows child_rows_open(new_job *record, const sweep *parent)
{
    child_rows self = {record, *parent};
    for (int axis = 0; axis < parent->axis_count; axis++) {
        const json_t *const whole = parent->axes[axis].values;
        self.shown.axes[axis].values = json_array();
        for (size_t i = 0; i < json_array_size(whole); i++) {
            json_array_append_new(self.shown.axes[axis].values, abridged(json_array_get(whole, i)));
        }
    }
    return self;
}

void child_rows_close(child_rows *self)
{
    for (int axis = 0; axis < self->shown.axis_count; axis++) {
        json_decref(self->shown.axes[axis].values);
    }
}

static json_t *swept_values(const sweep *parent, int64_t index)
{
    json_t *const values = json_object();
    for (int axis = 0; axis < parent->axis_count; axis++) {
        json_object_set(values, parent->axes[axis].key, sweep_value(parent, index, axis));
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
size_t child_rows_add(child_rows *self, const resolved_job *child)
{
    json_t *const row = child_row(self->record->base, &self->shown, child);
    char *const text = json_write(row);
    const size_t length = strlen(text);
    children_page *const page = page_with_room(self->record, child->index);
    page->text = must_resize(page->text, page->length + length + sizeof ",]");
    page->length +=
        (size_t)sprintf(page->text + page->length, "%c%s]", page->count == 0 ? '[' : ',', text) - 1;
    page->count++;
    free(text);
    json_decref(row);
    return length;
}
