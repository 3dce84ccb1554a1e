/* What the texts of Newick and NEXUS share: comments, quotes, and the position for a refusal. */
#pragma once

#include "protocol/formats/source.h"
#include "protocol/kinds/tree/phylogeny.h"

typedef struct {
    source *in;
    int64_t column; /* of the next character, from 1 */
    failure *why;
} scanner;

typedef struct {
    int64_t line;
    int64_t column;
} scanner_position;

typedef struct {
    char text[TREE_MAX_LABEL_LENGTH + 1];
    size_t length;
    bool was_quoted;
} scanner_word;

/* Where a word that is not quoted ends, beside a control character. */
typedef enum {
    SCANNER_NEWICK_LABEL, /* at punctuation. Line ends are dropped: some programs wrap text at any column */
    SCANNER_NEXUS_NAME,   /* at a line end, ',', ';' or a comment */
    SCANNER_NEXUS_TOKEN   /* also at a space or '=' */
} scanner_syntax;

static inline scanner_position scanner_here(const scanner *self)
{
    return (scanner_position){self->in->line, self->column};
}

static inline int scanner_take(scanner *self)
{
    const int byte = source_take(self->in);
    const bool continues_a_character = (byte & 0xC0) == 0x80;
    self->column = byte == '\n' ? 1 : self->column + !continues_a_character;
    return byte;
}

static inline bool scanner_take_if(scanner *self, int wanted)
{
    return source_peek(self->in) == wanted && scanner_take(self) == wanted;
}

/* Fails with FAIL_INVALID. */
bool scanner_refuse(const scanner *self, scanner_position at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts a position before a failure already recorded. Returns false. */
bool scanner_blame(const scanner *self, scanner_position at);

/* Blanks, line ends and comments, which may nest. */
bool scanner_skip_space(scanner *self);

/* Reads a word, which may be empty or quoted. */
bool scanner_read_word(scanner *self, scanner_syntax syntax, scanner_word *read);

/* The same for a word that must be fit for a label. */
bool scanner_read_label(scanner *self, scanner_syntax syntax, scanner_word *read);
