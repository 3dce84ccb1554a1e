#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"
#include "protocol/kinds/tree/readers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unictype.h>
#include <unistr.h>

/* The least power of two above `count`. */
static size_t room_for(size_t count)
{
    return count == 0 ? 1 : (size_t)2 << highest_bit(count);
}

bool tree_add_label(phylogeny *tree, const char *label, uint32_t *offset, failure *why)
{
    const size_t bytes = strlen(label) + 1;
    if (tree->label_bytes + bytes >= TREE_MAX_LABEL_BYTES) {
        return fail(why, FAIL_TOO_LARGE, NULL, "the labels pass %s in all",
                    phrase_of_bytes(TREE_MAX_LABEL_BYTES).text);
    }
    if (room_for(tree->label_bytes + bytes) > room_for(tree->label_bytes)) {
        tree->labels = must_resize(tree->labels, room_for(tree->label_bytes + bytes));
    }
    *offset = tree->label_bytes;
    memcpy(tree->labels + *offset, label, bytes);
    tree->label_bytes += (uint32_t)bytes;
    return true;
}

bool tree_validate_label(const char *label, bool was_quoted, failure *why)
{
    const size_t length = strlen(label);
    const char *const fault = (const char *)u8_check((const uint8_t *)label, length);
    if (fault != NULL) {
        return fail(why, FAIL_INVALID, NULL, "\"%.60s\" has %s; save the file as UTF-8", label,
                    phrase_of_character(fault, strlen(fault)).text);
    }
    for (const char *next = label; *next != '\0'; next++) {
        if ((unsigned char)*next < ' ') {
            return fail(why, FAIL_INVALID, NULL, "the name \"%.60s\" cannot hold %s", label,
                        phrase_of_character(next, 1).text);
        }
    }
    ucs4_t first = 0;
    u8_strmbtouc(&first, (const uint8_t *)label);
    return was_quoted || first < 0x80 || !uc_is_property_quotation_mark(first) ||
           fail(why, FAIL_INVALID, NULL, "a name begins with %s; quote it with a plain \" or '",
                phrase_of_character(label, length).text);
}

static bool refuse_repeat(const phylogeny *tree, const tree_name *first, failure *why)
{
    const char *const label = tree->labels + first[1].label;
    if (first[1].owner < tree->node_count) {
        return fail(why, FAIL_INVALID, "tree", "tree: two tips are named \"%.100s\"", label);
    }
    const uint32_t line = tree->species[first[1].owner - tree->node_count].line;
    if (first->owner < tree->node_count) {
        return fail(why, FAIL_INVALID, "species", "species: line %" PRIu32 ": \"%.100s\" is already a tip",
                    line, label);
    }
    return fail(why, FAIL_INVALID, "species",
                "species: line %" PRIu32 ": \"%.100s\" is also on line %" PRIu32, line, label,
                tree->species[first->owner - tree->node_count].line);
}

static bool check_tips(const phylogeny *tree, failure *why)
{
    const tree_index index = tree_index_of(tree, TREE_TIPS_AND_SPECIES);
    const tree_name *const repeat = tree_index_repeat(&index);
    const bool is_sound = repeat == NULL || refuse_repeat(tree, repeat, why);
    free(index.names);
    return is_sound;
}

static bool read_file(const source_location *location, bool (*read)(source *, phylogeny *, failure *),
                      phylogeny *tree, failure *why)
{
    source in;
    if (!source_open(&in, location, why)) {
        return false;
    }
    const bool was_read = read(&in, tree, why);
    return source_close(&in, why) && was_read;
}

bool phylogeny_read(phylogeny *tree, const source_location *newick, const source_location *species,
                    failure *why)
{
    *tree = (phylogeny){0};
    uint32_t none = 0;
    if (!tree_add_label(tree, "", &none, why) || !read_file(newick, newick_read, tree, why)) {
        return blame_within(why, "tree");
    }
    if (species != NULL && !read_file(species, species_read, tree, why)) {
        return blame_within(why, "species");
    }
    return check_tips(tree, why);
}

void phylogeny_free(phylogeny *tree)
{
    free(tree->nodes);
    free(tree->species);
    free(tree->labels);
    *tree = (phylogeny){0};
}
