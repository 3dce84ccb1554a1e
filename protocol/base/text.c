#include "protocol/base/text.h"

#include "protocol/base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <uniname.h>
#include <unistr.h>

enum {
    MAX_COMPARED_BYTES = 64
};

bool text_is_utf8(const char *text)
{
    return u8_check((const uint8_t *)text, strlen(text)) == NULL;
}

bool text_is_utf16(const char *bytes, size_t length)
{
    if (length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0)) {
        return true;
    }
    return length >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
}

static phrase phrase_of_code_point(ucs4_t character)
{
    char buffer[UNINAME_MAX];
    const char *name = unicode_character_name(character, buffer);
    if (name == NULL) {
        name = character == '\t' ? "TAB" : uc_is_cntrl(character) ? "CONTROL CHARACTER" : "UNNAMED";
    }
    phrase named;
    snprintf(named.text, sizeof named.text, "U+%04X %.200s", (unsigned)character, name);
    return named;
}

/* Blanks and controls, and the dashes, quotes and signs that word processors put in place of ASCII's. */
static bool is_confusable(ucs4_t character)
{
    if (character < 0x80) {
        return iscntrl((int)character) && character != '\n' && character != '\t';
    }
    const uint32_t categories = UC_CATEGORY_MASK_Z | UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf |
                                UC_CATEGORY_MASK_P | UC_CATEGORY_MASK_Sm;
    return uc_is_general_category_withtable(character, categories);
}

void text_reveal(char *to, size_t size, const char *utf8)
{
    size_t used = 0;
    ucs4_t character = 0;
    for (int length = 0; (length = u8_strmbtouc(&character, (const uint8_t *)utf8)) > 0; utf8 += length) {
        const int written = is_confusable(character) ? snprintf(to + used, size - used, "<%s>",
                                                                phrase_of_code_point(character).text)
                                                     : snprintf(to + used, size - used, "%.*s", length, utf8);
        if ((size_t)written >= size - used) {
            break;
        }
        used += (size_t)written;
    }
    to[used] = '\0';
}

void text_make_utf8(char *text)
{
    uint8_t *next = (uint8_t *)text;
    const uint8_t *const end = next + strlen(text);
    while ((next = (uint8_t *)u8_check(next, (size_t)(end - next))) != NULL) {
        *next = '?';
    }
}

void text_replace_all(char *text, char from, char to)
{
    for (char *found = strchr(text, from); found != NULL; found = strchr(found, from)) {
        *found = to;
    }
}

size_t text_trimmed_length(const char *text, size_t length)
{
    for (;;) {
        if (length >= 1 && text[length - 1] == ' ') {
            length -= 1;
        } else if (length >= 2 && memcmp(text + length - 2, TEXT_NO_BREAK_SPACE, 2) == 0) {
            length -= 2;
        } else {
            return length;
        }
    }
}

size_t text_characters(const char *utf8)
{
    return u8_mbsnlen((const uint8_t *)utf8, strlen(utf8));
}

bool text_take(const char **text, const char *token)
{
    *text += strspn(*text, " \t\r\n");
    const size_t length = strlen(token);
    const bool found = strncmp(*text, token, length) == 0;
    *text += found ? length : 0;
    return found;
}

static size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t a_length = strnlen(a, MAX_COMPARED_BYTES);
    const size_t b_length = strnlen(b, MAX_COMPARED_BYTES);
    size_t row[MAX_COMPARED_BYTES + 1];
    for (size_t j = 0; j <= b_length; j++) {
        row[j] = j;
    }
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            const size_t replaced =
                diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void text_guess_consider(text_guess *guess, const char *name)
{
    const size_t distance = edit_distance(guess->typed, name);
    if (guess->nearest == NULL || distance < guess->distance) {
        guess->nearest = name;
        guess->distance = distance;
    }
}

phrase phrase_of_choices(const char *const *names)
{
    phrase list = {""};
    for (size_t i = 0; names[i] != NULL; i++) {
        const char *const joint = names[i + 1] != NULL ? ", " : " or ";
        const size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i > 0 ? joint : "", names[i]);
    }
    return list;
}

phrase phrase_of_bytes(double bytes)
{
    static const char *const UNITS[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(UNITS); unit++) {
        bytes /= 1024;
    }
    phrase size;
    snprintf(size.text, sizeof size.text, "%.4g %s", bytes, UNITS[unit]);
    return size;
}

phrase phrase_of_character(const char *bytes, size_t length)
{
    phrase name;
    ucs4_t character = 0;
    if (u8_mbtoucr(&character, (const uint8_t *)bytes, length) < 0) {
        snprintf(name.text, sizeof name.text, "byte 0x%02X (not UTF-8)", (unsigned char)*bytes);
    } else if (character >= ' ' && character <= '~') {
        snprintf(name.text, sizeof name.text, "'%c'", *bytes);
    } else {
        name = phrase_of_code_point(character);
    }
    return name;
}

bool text_has_only(const char *text, const char *allowed)
{
    return text[strspn(text, allowed)] == '\0';
}

phrase phrase_folded(const char *text, size_t length)
{
    phrase folded = {""};
    size_t kept = 0;
    for (size_t i = 0; i < length && kept + 1 < sizeof folded.text; i++) {
        if (!isspace((unsigned char)text[i])) {
            folded.text[kept++] = (char)tolower((unsigned char)text[i]);
        }
    }
    return folded;
}

void text_make_one_line(char *text)
{
    text_make_utf8(text);
    text_replace_all(text, '\n', ' ');
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--) {
        text[length - 1] = '\0';
    }
}
