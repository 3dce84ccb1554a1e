#include "protocol/kinds/tree/labels.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"

#include <unictype.h>
#include <unistr.h>

/* The smallest power of two above `count`. */
static size_t capacity_for(size_t count)
{
    return count == 0 ? 1 : (size_t)2 << highest_bit(count);
}

bool tree_add_label(phylogeny *tree, const char *label, uint32_t *offset, failure *why)
{
    if (*label == '\0' && tree->label_bytes > 0) {
        *offset = 0;
        return true;
    }
    const size_t bytes = strlen(label) + 1;
    if (tree->label_bytes + bytes >= TREE_MAX_LABEL_BYTES) {
        return fail(why, FAIL_TOO_LARGE, NULL, "the labels pass %s in all",
                    phrase_of_bytes(TREE_MAX_LABEL_BYTES).text);
    }
    if (capacity_for(tree->label_bytes + bytes) > capacity_for(tree->label_bytes)) {
        tree->labels = must_resize(tree->labels, capacity_for(tree->label_bytes + bytes));
    }
    *offset = tree->label_bytes;
    memcpy(tree->labels + *offset, label, bytes);
    tree->label_bytes += (uint32_t)bytes;
    return true;
}

bool tree_begins_with_curled_quote(const char *label)
{
    ucs4_t first = 0;
    return (unsigned char)*label >= 0x80 && u8_strmbtouc(&first, (const uint8_t *)label) > 0 &&
           uc_is_property_quotation_mark(first);
}

/* C0, DEL, or in UTF-8 C1: a terminal acts on them all. */
static bool begins_with_control(const uint8_t *text)
{
    return text[0] < ' ' || text[0] == 0x7F || (text[0] == 0xC2 && text[1] < 0xA0);
}

static bool is_printable_ascii(const char *label)
{
    while (*label >= ' ' && *label <= '~') {
        label++;
    }
    return *label == '\0';
}

bool tree_validate_label(const char *label, bool was_quoted, failure *why)
{
    const size_t length = strlen(label);
    if (length > TREE_MAX_LABEL_LENGTH) {
        return fail(why, FAIL_TOO_LARGE, NULL, "a name may have at most %d bytes", TREE_MAX_LABEL_LENGTH);
    }
    if (is_printable_ascii(label)) {
        return true;
    }
    const char *const fault = (const char *)u8_check((const uint8_t *)label, length);
    if (fault != NULL) {
        return fail(why, FAIL_INVALID, NULL, "\"%.60s\" has %s; save the file as UTF-8", label,
                    phrase_of_character(fault, strlen(fault)).text);
    }
    for (const char *next = label; *next != '\0'; next++) {
        if (begins_with_control((const uint8_t *)next)) {
            return fail(why, FAIL_INVALID, NULL, "the name \"%.60s\" cannot hold %s", label,
                        phrase_of_character(next, strlen(next)).text);
        }
    }
    return was_quoted || !tree_begins_with_curled_quote(label) ||
           fail(why, FAIL_INVALID, NULL, "a name begins with %s; only plain quotes may enclose one",
                phrase_of_character(label, length).text);
}
