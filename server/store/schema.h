#pragma once

/* The database's `PRAGMA user_version`. A change to the tables takes a new number, and a migration. */
enum {
    FIRST_FORMAT = 3,
    SCHEMA_FORMAT = 4
};

/* The SQL that gives an empty database the first format. */
extern const char FIRST_SCHEMA[];

/* For each format from the first on, the SQL that makes it the next. A new database goes through them too. */
extern const char *const MIGRATIONS[SCHEMA_FORMAT];

/* Indexes that only make queries faster, and so are no part of the format. Any store can be given them. */
extern const char OPTIONAL_INDEXES[];
