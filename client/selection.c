#include "client/selection.h"

#include "protocol/base/text.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    JOBS_PER_PAGE = 1000
};

typedef struct {
    json_int_t first;
    json_int_t last;
} id_range;

typedef struct {
    id_range *ranges;
    size_t range_count;
    id_range span; /* outside which no job is selected */
    size_t limit;
    char *query;
} selection;

bool selection_is_plain(const command_line *args)
{
    for (char *const *word = args->words; *word != NULL; word++) {
        if (!text_has_only(*word, "0123456789")) {
            return false;
        }
    }
    return true;
}

/* 17, 10..20 or 10-20 */
static id_range range_of(const char *word)
{
    const char *const dots = strstr(word, "..");
    const char *const separator = dots != NULL ? dots : strchr(word, '-');
    if (separator == NULL) {
        const json_int_t id = id_of(word, "a job");
        return (id_range){id, id};
    }
    char *const first = must_format("%.*s", (int)(separator - word), word);
    const char *const thing = "a job; a range is written 10..20";
    const id_range range = {id_of(first, thing), id_of(separator + (dots != NULL ? 2 : 1), thing)};
    free(first);
    if (range.first > range.last) {
        quit(EXIT_REFUSED, "the range %s runs backwards", word);
    }
    return range;
}

/* What follows the key, if the word has that one; else NULL. */
static const char *value_after(const char *word, const char *key)
{
    return strncmp(word, key, strlen(key)) == 0 ? word + strlen(key) : NULL;
}

static void add_filter(selection *self, const command_line *args, const char *word)
{
    /* As from a shell variable that was not set. An empty name is part of every name. */
    if (strchr(word, '=')[1] == '\0') {
        quit(EXIT_REFUSED, "the filter %s has no value", word);
    }
    if (value_after(word, "before=") != NULL) {
        const json_int_t last = id_of(value_after(word, "before="), "a job") - 1;
        self->span.last = last < self->span.last ? last : self->span.last;
    } else if (value_after(word, "limit=") != NULL) {
        const size_t limit = (size_t)id_of(value_after(word, "limit="), "jobs");
        self->limit = limit < self->limit ? limit : self->limit;
    } else {
        self->query = query_add(args, self->query, word);
    }
}

static void narrow_span(selection *self)
{
    id_range all = self->ranges[0];
    for (size_t i = 1; i < self->range_count; i++) {
        all.first = self->ranges[i].first < all.first ? self->ranges[i].first : all.first;
        all.last = self->ranges[i].last > all.last ? self->ranges[i].last : all.last;
    }
    self->span.first = all.first;
    self->span.last = all.last < self->span.last ? all.last : self->span.last;
}

static void keep_to_caller(selection *self, const command_line *args)
{
    json_t *const caller = get_document(args, "/v1/whoami");
    char *const filter = must_format("user=%s", text_at(caller, "user"));
    self->query = query_add(args, self->query, filter);
    free(filter);
    json_decref(caller);
}

static selection read_words(const command_line *args)
{
    selection self = {.span = {1, LLONG_MAX - 1}, .limit = SIZE_MAX, .query = must_copy("")};
    bool names_user = false;
    for (char *const *word = args->words; *word != NULL; word++) {
        if (strchr(*word, '=') != NULL) {
            add_filter(&self, args, *word);
            names_user = names_user || value_after(*word, "user=") != NULL;
        } else {
            self.ranges = must_grow(self.ranges, self.range_count, sizeof *self.ranges);
            self.ranges[self.range_count++] = range_of(*word);
        }
    }
    if (self.range_count > 0) {
        narrow_span(&self);
    }
    if (!names_user) {
        keep_to_caller(&self, args);
    }
    return self;
}

static bool is_in_ranges(const selection *self, json_int_t id)
{
    for (size_t i = 0; i < self->range_count; i++) {
        if (id >= self->ranges[i].first && id <= self->ranges[i].last) {
            return true;
        }
    }
    return self->range_count == 0;
}

json_t *selection_find(const command_line *args)
{
    const selection self = read_words(args);
    json_t *const found = json_array();
    json_int_t before = self.span.last + 1;
    while (before > self.span.first && json_array_size(found) < self.limit) {
        json_t *const page =
            get_document(args, "/v1/jobs%s&before=%lld&limit=%d", self.query, before, JOBS_PER_PAGE);
        const json_t *const jobs = json_object_get(page, "jobs");
        for (size_t i = 0; i < json_array_size(jobs) && json_array_size(found) < self.limit; i++) {
            const json_t *const job = json_array_get(jobs, i);
            before = json_integer_at(job, "id");
            if (is_in_ranges(&self, before)) {
                json_array_append_new(found, json_pack("{s:I, s:O, s:O}", "id", before, "parent",
                                                       json_object_get(job, "parent"), "finished_at",
                                                       json_object_get(job, "finished_at")));
            }
        }
        before = json_array_size(jobs) < JOBS_PER_PAGE ? 0 : before;
        json_decref(page);
    }
    free(self.ranges);
    free(self.query);
    return found;
}
