/* Helpers for reading text, and for the wording of messages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TEXT_NO_BREAK_SPACE "\xC2\xA0"

bool text_is_utf8(const char *text);

/* By its byte-order mark, or the zero bytes of its first two characters. */
bool text_is_utf16(const char *bytes, size_t length);

/* Copies UTF-8, with "<U+00A0 NO-BREAK SPACE>" for each character that is invisible or passes for another. */
void text_reveal(char *to, size_t size, const char *utf8);

/* Replaces with '?' each byte that is not part of a UTF-8 character, as after a cut in mid-character. */
void text_make_utf8(char *text);

/* The same, with spaces for its line ends and none at its end. */
void text_make_one_line(char *text);

void text_replace_all(char *text, char from, char to);

bool text_has_only(const char *text, const char *allowed);

/* The length without trailing spaces and no-break spaces. */
size_t text_trimmed_length(const char *text, size_t length);

size_t text_characters(const char *utf8);

/* Moves past blanks and line ends, and then past the token if it is there. */
bool text_take(const char **text, const char *token);

/* Finds the known name that a mistyped one is closest to. Start with {typed}. */
typedef struct {
    const char *typed;
    const char *nearest;
    size_t distance;
} text_guess;

void text_guess_consider(text_guess *guess, const char *name);

/* Short texts, returned by value so that they can be made among the arguments of a printf. */
typedef struct {
    char text[256];
} phrase;

/* "a, b or c" from a list that ends with NULL. */
phrase phrase_of_choices(const char *const *names);

/* "1.5 GiB" */
phrase phrase_of_bytes(double bytes);

/* The first `length` bytes, or as many as fit, in lower case and without their blanks. */
phrase phrase_folded(const char *text, size_t length);

/* The first character of these bytes: "'x'", "U+00A0 NO-BREAK SPACE" or "byte 0xE9 (not UTF-8)". */
phrase phrase_of_character(const char *bytes, size_t length);
