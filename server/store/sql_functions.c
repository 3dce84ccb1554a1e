#include "server/store/sql_functions.h"

#include "protocol/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <unicase.h>
#include <unistr.h>

enum {
    MAX_CHARACTER_BYTES = 4
};

/*
 * contents_bytes(JOB, 'COLUMN') is the length of a text in `contents`, or 0 if there is none. Unlike
 * length(), it does not read the text, which may be megabytes.
 */
static void contents_bytes(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const sqlite3_int64 job = sqlite3_value_int64(arguments[0]);
    const char *const column = (const char *)sqlite3_value_text(arguments[1]);
    sqlite3_blob *text = NULL;
    const bool exists = job != 0 && sqlite3_blob_open(sqlite3_context_db_handle(call), "main", "contents",
                                                      column, job, false, &text) == SQLITE_OK;
    sqlite3_result_int(call, exists ? sqlite3_blob_bytes(text) : 0);
    sqlite3_blob_close(text);
}

/*
 * fold_case(TEXT) is the text in lower case, in any alphabet, where lower() knows only ASCII. A search calls
 * it for every name, so ASCII skips the Unicode tables.
 */
static void fold_case(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const uint8_t *rest = sqlite3_value_text(arguments[0]);
    if (rest == NULL) {
        return;
    }
    uint8_t *const folded =
        must_resize(NULL, MAX_CHARACTER_BYTES * (size_t)sqlite3_value_bytes(arguments[0]) + 1);
    int length = 0;
    while (*rest != '\0') {
        if (isascii(*rest)) {
            folded[length++] = (uint8_t)tolower(*rest++);
        } else {
            ucs4_t character = 0;
            rest += u8_mbtouc(&character, rest, MAX_CHARACTER_BYTES);
            /* By way of the capital, which the two Greek sigmas share. */
            length += u8_uctomb(folded + length, uc_tolower(uc_toupper(character)), MAX_CHARACTER_BYTES);
        }
    }
    sqlite3_result_text(call, (char *)folded, length, free);
}

bool sql_functions_add(sqlite3 *connection)
{
    return sqlite3_create_function(connection, "contents_bytes", 2, SQLITE_UTF8, NULL, contents_bytes, NULL,
                                   NULL) == SQLITE_OK &&
           sqlite3_create_function(connection, "fold_case", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                   fold_case, NULL, NULL) == SQLITE_OK;
}
