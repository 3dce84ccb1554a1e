#pragma once

/*
 * Entry i takes a database from format i to format i + 1, which is its `PRAGMA user_version`; NULL ends
 * the list. An entry that has been released never changes.
 */
extern const char *const MIGRATIONS[];
