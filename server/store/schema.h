#pragma once

/* The database's `PRAGMA user_version`. Changing SCHEMA takes a new number, and a migration from this one. */
enum {
    SCHEMA_FORMAT = 3
};

/* The SQL that creates the tables in an empty database. */
extern const char SCHEMA[];

/* Indexes that only make queries faster, and so are no part of the format. Any store can be given them. */
extern const char OPTIONAL_INDEXES[];
