/* The functions that this program adds to SQL. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

bool sql_functions_add(sqlite3 *connection);
