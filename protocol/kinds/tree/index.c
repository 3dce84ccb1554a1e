/* The index is a sorted array, since a choice of labels could make a hash table slow. The hash only speeds up
 * comparisons. */
#include "protocol/kinds/tree/index.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *next;
    const char *end;
} text_span;

/* Takes a byte, or a no-break space. 0 at the end. */
static int take_folded(text_span *text)
{
    if (text->next == text->end) {
        return 0;
    }
    if (text->end - text->next >= 2 && memcmp(text->next, TEXT_NO_BREAK_SPACE, 2) == 0) {
        text->next += 2;
        return '_';
    }
    const unsigned char byte = (unsigned char)*text->next++;
    return byte == ' ' ? '_' : byte;
}

/* FNV-1a. */
static uint64_t hash_of(text_span text)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    while (text.next < text.end) {
        hash = (hash ^ (uint64_t)take_folded(&text)) * UINT64_C(0x100000001B3);
    }
    return hash;
}

static text_span text_of_name(const tree_index *index, const tree_name *name)
{
    const char *const start = index->tree->labels + name->label;
    return (text_span){start, start + name->length};
}

static int compare_with(const tree_index *index, const tree_name *name, uint64_t hash, text_span text)
{
    if (name->hash != hash) {
        return name->hash < hash ? -1 : 1;
    }
    text_span own = text_of_name(index, name);
    int order = 0;
    while (order == 0 && (own.next < own.end || text.next < text.end)) {
        order = take_folded(&own) - take_folded(&text);
    }
    return order;
}

static int compare_names(const void *one, const void *other, void *context)
{
    const tree_index *const index = context;
    const tree_name *const first = one;
    const tree_name *const second = other;
    const int order = compare_with(index, first, second->hash, text_of_name(index, second));
    return order != 0 ? order : (int)first->owner - (int)second->owner;
}

static void add_name(tree_index *index, text_span text, uint32_t owner)
{
    if (text.next < text.end) {
        index->names = must_grow(index->names, index->count, sizeof *index->names);
        index->names[index->count++] = (tree_name){hash_of(text), (uint32_t)(text.next - index->tree->labels),
                                                   (uint32_t)(text.end - text.next), owner};
    }
}

static void add_parts(tree_index *index, const char *label, uint32_t owner)
{
    for (const char *next = label + strspn(label, ":; "); *next != '\0'; next += strspn(next, ":; ")) {
        text_span part = {next, next + strcspn(next, ":;")};
        next = part.end;
        while (part.end[-1] == ' ') {
            part.end--;
        }
        add_name(index, part, owner);
    }
}

static text_span first_word_of(text_span label)
{
    text_span word = {label.next, label.next};
    while (label.next < label.end && take_folded(&label) != '_') {
        word.end = label.next;
    }
    return word;
}

tree_index tree_index_of(const phylogeny *tree, tree_index_keys keys)
{
    tree_index index = {.tree = tree};
    const uint32_t owners = tree->node_count + (keys == TREE_TIPS_AND_SPECIES ? tree->species_count : 0);
    for (uint32_t owner = 0; owner < owners; owner++) {
        const bool is_node = owner < tree->node_count;
        const bool is_tip = !is_node || phylogeny_is_tip(tree, owner);
        const char *const label = tree->labels + (is_node ? tree->nodes[owner].label
                                                          : tree->species[owner - tree->node_count].label);
        const text_span whole = {label, label + strlen(label)};
        if (keys == TREE_LABELS || (keys == TREE_TIPS_AND_SPECIES && is_tip)) {
            add_name(&index, whole, owner);
        } else if (keys == TREE_LABEL_PARTS && strpbrk(label, ":;") != NULL) {
            add_parts(&index, label, owner);
        } else if (keys == TREE_GENERA && is_tip) {
            add_name(&index, first_word_of(whole), owner);
        }
    }
    if (index.count > 0) {
        qsort_r(index.names, index.count, sizeof *index.names, compare_names, &index);
    }
    return index;
}

/* How many names come before this one, or with `or_equal` do not come after it. */
static size_t count_before(const tree_index *index, text_span text, bool or_equal)
{
    const uint64_t hash = hash_of(text);
    size_t first = 0;
    for (size_t end = index->count; first < end;) {
        const size_t middle = (first + end) / 2;
        const int order = compare_with(index, &index->names[middle], hash, text);
        if (order < 0 || (order == 0 && or_equal)) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}

bool tree_index_find(const tree_index *index, const char *name, tree_matches *matches)
{
    const text_span text = {name, name + strlen(name)};
    const size_t first = count_before(index, text, false);
    const size_t end = count_before(index, text, true);
    if (first < end) {
        *matches = (tree_matches){index->names[first].owner, index->names[end - 1].owner};
    }
    return first < end;
}

const tree_name *tree_index_duplicate(const tree_index *index)
{
    for (size_t i = 1; i < index->count; i++) {
        const tree_name *const name = &index->names[i];
        if (compare_with(index, name - 1, name->hash, text_of_name(index, name)) == 0) {
            return name - 1;
        }
    }
    return NULL;
}
