#pragma once

/* The database's `PRAGMA user_version`. Changing SCHEMA takes a new number, and a migration from this one. */
enum {
    SCHEMA_FORMAT = 3
};

/* The SQL that creates the tables in an empty database. */
extern const char SCHEMA[];
