/*
 * The index is a sorted array, since a choice of labels could make a hash table slow. The hash only speeds up
 * comparisons, and narrows a search to one bucket.
 */
#include "protocol/kinds/tree/index.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *next;
    const char *end;
} text_span;

/* Takes a byte, or a no-break space. 0 at the end. */
static inline int take_folded(text_span *text)
{
    if (text->next == text->end) {
        return 0;
    }
    const char byte = *text->next++;
    if (byte == TEXT_NO_BREAK_SPACE[0] && text->next < text->end && *text->next == TEXT_NO_BREAK_SPACE[1]) {
        text->next++;
        return '_';
    }
    return byte == ' ' ? '_' : (unsigned char)byte;
}

/* FNV-1a, whose top bits need more mixing. */
static uint64_t hash_of(text_span text)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    while (text.next < text.end) {
        hash = (hash ^ (uint64_t)take_folded(&text)) * UINT64_C(0x100000001B3);
    }
    return splitmix64(hash);
}

static text_span span_of(const phylogeny *tree, tree_text text)
{
    const char *const start = tree->labels + text.offset;
    return (text_span){start, start + text.length};
}

tree_text tree_whole_label(const phylogeny *tree, uint32_t label)
{
    return (tree_text){label, (uint32_t)strlen(tree->labels + label)};
}

/* The sign of a hybrid genus is a multiplication sign, or an x apart from the capital that follows. */
static text_span after_hybrid_sign(text_span name)
{
    static const char TIMES[] = "\u00D7";
    const bool has_times = strncmp(name.next, TIMES, strlen(TIMES)) == 0;
    if (!has_times && *name.next != 'x') {
        return name;
    }
    const text_span after_sign = {name.next + (has_times ? strlen(TIMES) : 1), name.end};
    text_span after_space = after_sign;
    if (take_folded(&after_space) != '_') {
        return has_times ? after_sign : name;
    }
    return has_times || isupper((unsigned char)*after_space.next) ? after_space : name;
}

tree_text tree_first_word(const phylogeny *tree, uint32_t label)
{
    text_span rest = after_hybrid_sign(span_of(tree, tree_whole_label(tree, label)));
    tree_text word = {(uint32_t)(rest.next - tree->labels), 0};
    while (rest.next < rest.end && take_folded(&rest) != '_') {
        word.length++;
    }
    return word;
}

void tree_join_words(char *label)
{
    text_span rest = {label, label + strlen(label)};
    while (rest.next < rest.end) {
        *label++ = (char)take_folded(&rest);
    }
    *label = '\0';
}

static int compare_with(const tree_index *index, const tree_name *name, uint64_t hash, text_span text)
{
    if (name->hash != hash) {
        return name->hash < hash ? -1 : 1;
    }
    text_span own = span_of(index->tree, name->text);
    if (name->text.length == text.end - text.next && memcmp(own.next, text.next, name->text.length) == 0) {
        return 0;
    }
    int order = 0;
    while (order == 0 && (own.next < own.end || text.next < text.end)) {
        order = take_folded(&own) - take_folded(&text);
    }
    return order;
}

static int compare_texts(const tree_index *index, const tree_name *one, const tree_name *other)
{
    return compare_with(index, one, other->hash, span_of(index->tree, other->text));
}

static int compare_names(const void *one, const void *other, void *index)
{
    const tree_name *const first = one;
    const tree_name *const second = other;
    const int order = compare_texts(index, first, second);
    return order != 0 ? order : (int)first->owner - (int)second->owner;
}

void tree_index_add(tree_index *index, tree_text text, uint32_t owner)
{
    if (text.length > 0) {
        index->names = must_grow(index->names, index->count, sizeof *index->names);
        index->names[index->count++] = (tree_name){hash_of(span_of(index->tree, text)), text, owner};
    }
}

static uint32_t bucket_of(const tree_index *index, uint64_t hash)
{
    return (uint32_t)(hash >> (64 - index->bucket_bits));
}

/* Most buckets have one name, however many its owners, and so are in order already. */
static void sort_bucket(tree_index *index, uint32_t first, uint32_t end)
{
    for (uint32_t i = first + 1; i < end; i++) {
        if (compare_names(&index->names[i - 1], &index->names[i], index) > 0) {
            qsort_r(index->names + first, end - first, sizeof *index->names, compare_names, index);
            return;
        }
    }
}

void tree_index_sort(tree_index *index)
{
    index->bucket_bits = highest_bit(index->count | 1) + 1;
    const uint32_t bucket_count = 1U << index->bucket_bits;
    uint32_t *const buckets = index->buckets = must_allocate((bucket_count + 1) * sizeof *buckets);
    for (uint32_t i = 0; i < index->count; i++) {
        buckets[bucket_of(index, index->names[i].hash)]++;
    }
    for (uint32_t bucket = 1; bucket <= bucket_count; bucket++) {
        buckets[bucket] += buckets[bucket - 1];
    }
    tree_name *const sorted = must_allocate(index->count * sizeof *sorted);
    for (uint32_t i = index->count; i-- > 0;) {
        sorted[--buckets[bucket_of(index, index->names[i].hash)]] = index->names[i];
    }
    free(index->names);
    index->names = sorted;
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++) {
        sort_bucket(index, buckets[bucket], buckets[bucket + 1]);
    }
}

void tree_index_free(tree_index *index)
{
    free(index->names);
    free(index->buckets);
    *index = (tree_index){.tree = index->tree};
}

tree_index tree_index_of_tips(const phylogeny *tree, tree_text (*part)(const phylogeny *, uint32_t))
{
    tree_index index = {.tree = tree};
    for (uint32_t tip = 0; tip < tree->tip_count; tip++) {
        tree_index_add(&index, part(tree, phylogeny_tip_label(tree, tip)), tip);
    }
    tree_index_sort(&index);
    return index;
}

/* How many names come before this one, or with `or_equal` do not come after it. */
static uint32_t count_before(const tree_index *index, uint64_t hash, text_span text, bool or_equal)
{
    uint32_t first = index->buckets[bucket_of(index, hash)];
    for (uint32_t end = index->buckets[bucket_of(index, hash) + 1]; first < end;) {
        const uint32_t middle = (first + end) / 2;
        const int order = compare_with(index, &index->names[middle], hash, text);
        if (order < 0 || (order == 0 && or_equal)) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}

tree_range tree_index_find(const tree_index *index, const char *name, size_t length)
{
    const text_span text = {name, name + length};
    const uint64_t hash = hash_of(text);
    return (tree_range){count_before(index, hash, text, false), count_before(index, hash, text, true)};
}

uint32_t tree_index_owner(const tree_index *index, const char *name)
{
    const text_span text = {name, name + strlen(name)};
    const uint64_t hash = hash_of(text);
    const uint32_t first = count_before(index, hash, text, false);
    const bool is_found = first < index->count && compare_with(index, &index->names[first], hash, text) == 0;
    return is_found ? index->names[first].owner : TREE_NONE;
}

uint32_t *tree_index_firsts(const tree_index *index, uint32_t owners)
{
    uint32_t *const firsts = must_allocate(owners * sizeof *firsts);
    for (uint32_t owner = 0; owner < owners; owner++) {
        firsts[owner] = owner;
    }
    for (uint32_t i = 1; i < index->count; i++) {
        const tree_name *const name = &index->names[i];
        if (compare_texts(index, name - 1, name) == 0) {
            firsts[name->owner] = firsts[name[-1].owner];
        }
    }
    return firsts;
}

const tree_name *tree_index_duplicate(const tree_index *index)
{
    for (uint32_t i = 1; i < index->count; i++) {
        if (compare_texts(index, &index->names[i - 1], &index->names[i]) == 0) {
            return &index->names[i - 1];
        }
    }
    return NULL;
}
