/* From a statement in a log to a pattern that the same code will match when it runs again. */
#pragma once

/*
 * Has no literal values, no column list of a SELECT and no database name, and is short. NULL if
 * the text has no statement. The caller frees it.
 */
char *pattern_from_statement(const char *statement);
