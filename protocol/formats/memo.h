/*
 * Memoises what has been read from a sweep's files, so that its children do not read them again. The cache is
 * the `memo` of a file's location; where that is NULL, nothing is kept.
 */
#pragma once

#include "protocol/formats/source.h"

/* A value is plain bytes. `query` must name everything that it depends on, other than the file. */
bool memo_recall(const source_location *file, const char *query, void *value, size_t size);
void memo_keep(const source_location *file, const char *query, const void *value, size_t size);

/* A parsed document may be large, so only the latest is kept. Gives a new reference, or NULL. */
json_t *memo_recall_document(const source_location *file);
void memo_keep_document(const source_location *file, json_t *document);
