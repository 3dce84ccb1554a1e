#include "protocol/formats/yaml_error.h"

#include "protocol/base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistr.h>

/* libyaml's offset may lie within the character at fault. */
static bool refuse_character(const yaml_parser_t *parser, const char *text, size_t length, failure *why)
{
    const char *const not_utf8 = (const char *)u8_check((const uint8_t *)text, length);
    const char *const stop = text + parser->problem_offset;
    const char *const fault = not_utf8 != NULL && not_utf8 < stop ? not_utf8 : stop;
    size_t line = 1;
    for (const char *next = text; next < fault; next++) {
        line += *next == '\n';
    }
    return fail(why, FAIL_INVALID, NULL, "line %zu: YAML must be text in UTF-8, and cannot hold %s", line,
                phrase_of_character(fault, length - (size_t)(fault - text)).text);
}

/* What lies at a mark, whose index counts characters. */
static phrase phrase_of_mark(const char *text, yaml_mark_t mark)
{
    const char *found = text;
    for (size_t i = 0; i < mark.index && *found != '\0'; i++) {
        found += u8_strmblen((const uint8_t *)found);
    }
    if (*found == '\0') {
        return (phrase){"the end of the file, which seems cut short"};
    }
    const char *start = found;
    while (start > text && start[-1] != '\n') {
        start--;
    }
    const size_t length = strcspn(start, "\n");
    phrase place;
    snprintf(place.text, sizeof place.text, "%.60s in \"%.*s\"",
             *found == '\n' ? "the line's end" : phrase_of_character(found, strlen(found)).text,
             length < 60 ? (int)length : 60, start);
    return place;
}

/* YAML takes a no-break space for part of a word, and the fault may show only on the next line. */
static phrase hint_of_no_break_space(const char *text, size_t faulty_line)
{
    phrase hint = {""};
    size_t line = 1;
    for (const char *next = text; *next != '\0' && line <= faulty_line; line += *next++ == '\n') {
        if (line + 1 >= faulty_line && strncmp(next, TEXT_NO_BREAK_SPACE, 2) == 0) {
            snprintf(hint.text, sizeof hint.text, "; line %zu has %.40s, which is no space to YAML", line,
                     phrase_of_character(next, 2).text);
        }
    }
    return hint;
}

bool yaml_explain_error(const yaml_parser_t *parser, const char *text, size_t length, failure *why)
{
    if (parser->error == YAML_MEMORY_ERROR) {
        return fail(why, FAIL_OUT_OF_MEMORY, NULL, "out of memory while reading YAML");
    }
    if (parser->error == YAML_READER_ERROR) {
        return refuse_character(parser, text, length, why);
    }
    phrase context = {""};
    if (parser->context != NULL) {
        snprintf(context.text, sizeof context.text, " %s that begins on line %zu", parser->context,
                 parser->context_mark.line + 1);
    }
    return fail(why, FAIL_INVALID, NULL, "line %zu, column %zu: not YAML: %s%s, at %s%s",
                parser->problem_mark.line + 1, parser->problem_mark.column + 1, parser->problem, context.text,
                phrase_of_mark(text, parser->problem_mark).text,
                hint_of_no_break_space(text, parser->problem_mark.line + 1).text);
}
