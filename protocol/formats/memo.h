/*
 * What has been found in a sweep's files, so that its children do not read them again. The memo is that of a
 * file's location; where there is none, nothing is kept.
 */
#pragma once

#include "protocol/formats/source.h"

/* A finding is plain bytes, and `question` spells out all but the file that it depends on. */
bool memo_recall(const source_location *file, const char *question, void *finding, size_t size);
void memo_keep(const source_location *file, const char *question, const void *finding, size_t size);

/* A document may be large, so only the latest is kept. Gives a new reference, or NULL. */
json_t *memo_recall_document(const source_location *file);
void memo_keep_document(const source_location *file, json_t *document);
